/** Closing and reopening, with the route beside them. */

import { h } from "../../parts/dom.js";
import { unchangeable } from "../../parts/faces.js";
import { headline } from "../routes/summary.js";
import { showJourney } from "../routes/view.js";
import { closeForm } from "./close-form.js";
import { closureList } from "./list.js";

/** @import { Scene } from "../../workspace.js" */

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function closuresView(signal, scene) {
  const { journey } = showJourney(signal, scene);
  const prompt = () => "Choose a route under Routes, and it shows here as closures change it.";
  return h(
    "div",
    { class: "stack" },
    scene.info().name ? closeForm(signal, scene) : unchangeable(),
    h(
      "section",
      { class: "stack ruled" },
      h("h2", {}, "Your route"),
      headline(signal, scene, journey, prompt),
    ),
    closureList(signal, scene),
  );
}
