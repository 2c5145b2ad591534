/** Routes, alternatives, and what is within a budget. */

import { field, switcher } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { fault } from "../../parts/faces.js";
import { address } from "../../state/address.js";
import { watch } from "../../state/changes.js";
import { exports } from "./export.js";
import { chosenWeight, followJourney } from "./journey.js";
import { showLines } from "./lines.js";
import { showPins } from "./pins.js";
import { stopList } from "./stop-list.js";
import { MODES, Stops } from "./stops.js";
import { headline, itinerary } from "./summary.js";

/** @import { Scene } from "../../workspace.js" */
/** @import { Journey } from "./journey.js" */

/**
 * Follow the route in the address, and show it and its pins on the map.
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function showJourney(signal, scene, mode = () => "route") {
  const stops = new Stops(scene, mode);
  const journey = followJourney(signal, scene, stops);
  if (scene.map) {
    showLines(signal, scene, scene.map, journey);
    showPins(signal, scene.map, stops);
  }
  return { stops, journey };
}

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function routesView(signal, scene) {
  const mode = () => address.oneOf("mode", Object.keys(MODES));
  const { stops, journey } = showJourney(signal, scene, mode);
  scene.map?.onPick(signal, (position, isOnNode) => {
    stops
      .placeAt(position, isOnNode, signal)
      .then((place) => stops.put(stops.next(), place.text, place), fault);
  });

  const prompt = () => {
    const missing = stops.used().find(({ text, title }) => !text && !title.startsWith("Stop"));
    if (!missing) return mode() === "within" ? "Give a budget." : "";
    return `${scene.map ? "Click the map, or type a name," : "Type a node"} to choose the ${missing.title.toLowerCase()}.`;
  };
  return h(
    "div",
    { class: "stack" },
    switcher(signal, "What to find", "mode", MODES),
    stopList(signal, stops),
    h(
      "div",
      { class: "columns" },
      budgetField(signal, scene, mode, journey),
      weightField(signal, scene),
    ),
    headline(signal, scene, journey, prompt),
    exports(signal, scene, journey),
    itinerary(signal, scene, journey),
  );
}

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function weightField(signal, scene) {
  const select = h("select");
  select.onchange = () => address.set({ weight: select.value, budget: null });
  const root = field("Weight", select);
  watch(
    signal,
    () => ({ names: scene.info().weight_names, chosen: chosenWeight(scene) }),
    ({ names, chosen }) => {
      fill(
        select,
        names.map((value) => h("option", { value, selected: value === chosen }, value)),
      );
      root.hidden = names.length < 2;
    },
  );
  return root;
}

/**
 * It begins at half the cost of the route that was last shown.
 * @param {AbortSignal} signal
 * @param {Scene} scene
 * @param {() => string} mode
 * @param {() => Journey} journey
 */
function budgetField(signal, scene, mode, journey) {
  const input = h("input", { type: "number", min: 0, step: "any" });
  input.oninput = () => address.set({ budget: input.value });
  const root = field("Budget", input);
  /** @type {Record<string, number | null>} */
  let totals = {};
  watch(
    signal,
    () => journey().ways[0]?.totals,
    (latest) => {
      totals = latest ?? totals;
    },
  );
  watch(
    signal,
    () => ({ shows: mode() === "within", budget: address.get("budget") }),
    ({ shows, budget }) => {
      const cost = totals[chosenWeight(scene)];
      root.hidden = !shows;
      if (shows && budget === null && cost)
        address.set({ budget: String(Number((cost / 2).toPrecision(2))) });
      else if (input.value !== (budget ?? "")) input.value = budget ?? "";
    },
  );
  return root;
}
