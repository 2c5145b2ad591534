/** What came of a file of trips: how the error fell, and what was left out. */

import { chart } from "../../parts/chart.js";
import { h } from "../../parts/dom.js";
import { hint, notice } from "../../parts/faces.js";
import { counted, number, percent } from "../../parts/format.js";

/** @import { Stretch, TripReport } from "../../api/types.js" */

const POINTS = 20;
const LISTED = 50;

/** @param {TripReport} report */
export function tripReport({
  used,
  already_learned,
  rejected,
  skipped_fixes,
  error_before,
  error_after,
  stretches,
  notes,
}) {
  const leftOut = [
    faults(`${counted(rejected.length, "trip")} left out`, rejected, !used),
    faults(`GPS fixes left out: ${number(skipped_fixes.length)}`, skipped_fixes, false),
  ];
  const read = hint(`Read as: ${notes.join("; ")}.`);
  const repeated =
    already_learned > 0 &&
    notice(
      "warn",
      "Already learned:",
      `${counted(already_learned, "trip")} of this file, not counted again.`,
    );
  if (already_learned >= Math.max(used, 1)) return [repeated, ...leftOut, read];
  if (error_before === null || error_after === null) {
    return [notice("bad", "No trip could be used,", "so nothing was learned."), ...leftOut, read];
  }
  const summary = `The mean error on ${counted(used, "trip")} was ${percent(error_before)} by the given weight, and ${percent(error_after)} by the learned one.`;
  const lines = [
    { name: "Given", points: curve(stretches, "error_before") },
    { name: "Learned, before seeing the trip", points: curve(stretches, "error_after") },
  ];
  return [
    repeated,
    h(
      "p",
      {},
      h("strong", { class: "figure" }, `${percent(error_before)} → ${percent(error_after)}`),
      " ",
      h("span", { class: "quiet" }, `error on ${counted(used, "trip")}`),
    ),
    stretches.length > 1 && chart(summary, "trips", lines, percent),
    ...leftOut,
    read,
  ];
}

/**
 * Stretches are joined, or their noise would hide the trend.
 * @param {Stretch[]} stretches
 * @param {"error_before" | "error_after"} error
 */
function curve(stretches, error) {
  const size = Math.ceil(stretches.length / POINTS);
  const points = [];
  for (let first = 0, seen = 0; first < stretches.length; first += size) {
    const some = stretches.slice(first, first + size);
    const trips = some.reduce((sum, each) => sum + each.trips, 0);
    points.push([
      seen + trips / 2,
      some.reduce((sum, each) => sum + each.trips * each[error], 0) / trips,
    ]);
    seen += trips;
  }
  return points;
}

/**
 * @param {string} title
 * @param {{line: number, reason: string}[]} rows
 * @param {boolean} open
 */
function faults(title, rows, open) {
  const items = rows
    .slice(0, LISTED)
    .map(({ line, reason }) => h("li", {}, `Line ${line}: ${reason}`));
  const rest = rows.length > LISTED && hint(`And ${number(rows.length - LISTED)} more.`);
  return (
    rows.length > 0 &&
    h("details", { open }, h("summary", {}, title), h("ul", { class: "faults" }, items), rest)
  );
}
