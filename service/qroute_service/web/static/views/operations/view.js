/** The workers, the queue and the cache, for whoever runs the service. */

import { forgetToken, storedToken } from "../../api/token.js";
import { table } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { hint, notice } from "../../parts/faces.js";
import { bytes, duration, number } from "../../parts/format.js";
import { watch } from "../../state/changes.js";
import { service } from "../../state/service.js";
import { failedJobs } from "./failed.js";
import { queue } from "./queue.js";

/** @import { Status } from "../../api/types.js" */
/** @import { Child } from "../../parts/dom.js" */

/** @param {AbortSignal} signal */
export function operationsView(signal) {
  /**
   * @template Part
   * @param {(status: Status) => Part} read
   * @param {(part: Part) => Child | Child[]} draw
   */
  function live(read, draw, kind = "stack") {
    const root = h("section", { class: kind });
    watch(
      signal,
      () => service.status && read(service.status),
      (part) => fill(root, part && draw(part)),
    );
    return root;
  }

  const root = h(
    "div",
    { class: "page" },
    h("div", { class: "row spread" }, h("h2", { class: "title" }, "Operations"), links()),
    live((status) => status, figures, "figures"),
    live(
      (status) => status.warnings,
      (warnings) => warnings.map((text) => notice("warn", "Unsafe setting:", text)),
    ),
    queue(signal),
    failedJobs(signal),
    h(
      "div",
      { class: "halves" },
      live((status) => status.workers, workers),
      live((status) => status, cache),
    ),
  );
  watch(
    signal,
    () => Boolean(service.outage),
    (isStale) => root.classList.toggle("stale", isStale),
  );
  return root;
}

function links() {
  const onclick = () => {
    forgetToken();
    location.reload();
  };
  return h(
    "div",
    { class: "row" },
    h(
      "span",
      { class: "quiet" },
      `qroute ${service.about?.version}${service.about?.embedded ? ", embedded" : ""}`,
    ),
    h("a", { class: "button", href: "docs" }, "API docs"),
    storedToken() && h("button", { onclick }, "Forget the token"),
  );
}

/** @param {Status} status */
function figures({ workers: alive, running, waiting, oldest_wait, jobs }) {
  /** @type {[string, number, string?][]} */
  const all = [
    ["Workers", alive.length],
    ["Running", running],
    ["Waiting", waiting, waiting ? `the oldest for ${duration(oldest_wait)}` : ""],
    ["Answered", jobs.ok + jobs.error, "as jobs"],
    ["Failed", jobs.failed, "or cancelled"],
  ];
  return all.map(([title, count, note]) =>
    h(
      "p",
      { class: "card" },
      h("span", { class: "quiet" }, title),
      h("strong", { class: "figure" }, number(count)),
      h("small", {}, note),
    ),
  );
}

/** @param {Status["workers"]} all */
function workers(all) {
  const rows = all.map(({ host, pid, job, cache_bytes }) => [
    [host, h("small", {}, `pid ${pid}`)],
    job ? "Busy" : "Idle",
    bytes(cache_bytes),
  ]);
  return [
    h("h2", {}, "Workers"),
    rows.length ? table(["Host", "State", "#Caching"], rows) : hint("None is running."),
  ];
}

/** @param {Status} status */
function cache({ cache_bytes, cache_budget, stored_bytes, counters }) {
  const rows = [
    ["Answers", bytes(stored_bytes.cached + stored_bytes.uncollected)],
    ["Tables and orders", bytes(stored_bytes.tables)],
    ["Stored graphs, never evicted", bytes(stored_bytes.held)],
    ["Hits", number(counters.hits)],
    ["Evictions", number(counters.evictions)],
  ];
  return [
    h(
      "div",
      { class: "row spread" },
      h("h2", {}, "Cache"),
      hint(`${bytes(cache_bytes)} of ${bytes(cache_budget)}`),
    ),
    h("progress", { value: cache_bytes, max: cache_budget, "aria-label": "Cache in use" }),
    h(
      "dl",
      {},
      rows.flatMap(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
    ),
  ];
}
