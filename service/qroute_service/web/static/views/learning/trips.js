/** Learning real weights from a file of trips. */

import { get, pathTo, send } from "../../api/requests.js";
import { fill, h } from "../../parts/dom.js";
import { attempt, hint, unchangeable } from "../../parts/faces.js";
import { counted } from "../../parts/format.js";
import { ChangeRunner } from "../../parts/pending-change.js";
import { dismiss, dropZone, uploadForm } from "../../parts/upload.js";
import { refresh } from "../../state/service.js";
import { slowStreets } from "./slow-streets.js";
import { tripReport } from "./trip-report.js";

/** @import { TripReport } from "../../api/types.js" */
/** @import { Change } from "../../parts/pending-change.js" */
/** @import { Scene } from "../../workspace.js" */

const OPTIONS = {
  timezone: "Time zone",
  cost_column: "Cost column",
  nodes_column: "Nodes column",
  edges_column: "Edges column",
  trip_column: "Trip id column",
  time_column: "Time column",
  end_column: "End time column",
  accuracy: "GPS accuracy",
  sheet: "Sheet",
  encoding: "Encoding",
};

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function tripsLesson(signal, scene) {
  if (!scene.info().name)
    return h(
      "div",
      { class: "stack" },
      unchangeable(),
      slowStreets(signal, scene, () => {}),
    );
  const [pending, result, offer] = [
    h("div"),
    h("div", { class: "stack", "aria-live": "polite" }),
    h("div"),
  ];

  /**
   * @param {FormData} form
   * @param {Change} change
   */
  async function learn(form, change) {
    const { ref } = scene;
    /** @returns {Promise<number>} */
    const fetchTripCount = async () => (await get(pathTo("graphs", ref))).trips;
    const tripCountBefore = await fetchTripCount();
    change.signal.throwIfAborted();
    change.findEffect = async () => {
      const count = (await fetchTripCount()) - tripCountBefore;
      return count > 0
        ? `${ref} has learned ${counted(count, "trip")} since the upload began.`
        : null;
    };
    const response = await send("POST", pathTo("trips", ref), form, { signal: change.signal });
    /** @type {TripReport} */
    const report = await response.json();
    refresh();
    change.summary = [hint(`Trips for ${ref}`), ...tripReport({ ...report, stretches: [] })];
    return tripReport(report);
  }

  /** @param {File} file */
  function onFile(file) {
    const form = uploadForm(file, {
      action: "Learn from it",
      doing: `Learning from ${file.name}…`,
      fields: [],
      options: OPTIONS,
      async send(filled, change) {
        fill(result, await learn(filled, change));
        dismiss(form);
      },
    });
    fill(pending, form);
    form.querySelector("button")?.focus();
  }

  /** @param {Change} change */
  async function simulate(change) {
    const trips = await send("GET", `${pathTo("examples", scene.ref)}/trips`);
    const form = new FormData();
    form.set("file", await trips.blob(), "simulated.csv");
    return learn(form, change);
  }

  get("v1/examples", signal).then(
    /** @param {{examples: {name: string}[]}} listed */
    ({ examples }) => {
      const doing = "Learning from simulated trips…";
      const onclick = () =>
        attempt(result, doing, () => new ChangeRunner().run(result, doing, simulate));
      const isExample = examples.some(({ name }) => name === scene.ref);
      fill(
        offer,
        isExample && h("button", { class: "primary wide", onclick }, "Learn from simulated trips"),
      );
    },
    () => {},
  );

  return h(
    "div",
    { class: "stack" },
    hint("Tell qroute what trips really took, and it learns where the given weights are wrong."),
    dropZone(
      "Drop a file of trips, or choose one",
      "A row for each trip or GPS fix, or GPX",
      onFile,
    ),
    pending,
    offer,
    result,
    slowStreets(signal, scene, () => fill(result)),
  );
}
