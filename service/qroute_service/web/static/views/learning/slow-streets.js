/** What a graph has learned: where it is slower than given, and what to do with that. */

import { get, pathTo, send } from "../../api/requests.js";
import { ignoreDoubleClick } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { attempt, fault, hint } from "../../parts/faces.js";
import { counted } from "../../parts/format.js";
import { latest } from "../../parts/latest.js";
import { address } from "../../state/address.js";
import { watch } from "../../state/changes.js";
import { refresh } from "../../state/service.js";

/** @import { Position } from "../../api/types.js" */
/** @import { Scene } from "../../workspace.js" */

/**
 * @typedef {object} Slowness
 * @property {string | null} given
 * @property {number[]} levels
 * @property {{name: string, ratio: number, edges: number, position: Position | null}[]} streets
 */

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 * @param {() => void} onForget
 */
export function slowStreets(signal, { ref, map, info, version }, onForget) {
  const [root, outlet] = [h("section", { class: "stack ruled" }), h("div")];
  map?.showLayer(signal, "slowness", version);

  /** @param {object} changes */
  const update = (changes) =>
    attempt(outlet, "Updating…", async () => {
      await send("PATCH", pathTo("graphs", ref), changes);
      if (!signal.aborted) address.set({ weight: null });
      if ("forget" in changes) onForget();
      await refresh();
    });

  /** @param {Slowness} slowness */
  function shown({ given, levels, streets }) {
    if (given === null) return hint("This graph has not learned from any trip yet.");
    const isDefault = info().weight_names[0] === "learned";
    const items = streets.map(({ name, ratio, edges, position }) =>
      h(
        "li",
        {},
        h(
          "button",
          {
            class: "entry",
            title: "Show it on the map",
            onclick: () => position && map?.reveal([position], 4),
          },
          h("bdi", {}, name),
          edges > 1 && h("small", {}, counted(edges, "edge")),
        ),
        h("b", {}, `${ratio.toFixed(1)}×`),
      ),
    );
    const keys = levels.map((ratio, at) =>
      h("li", { class: `slow-${at + 1}` }, `${ratio}× or more`),
    );
    const forget = () =>
      confirm(`Forget what ${counted(info().trips, "trip")} taught ${ref}?`) &&
      update({ forget: true });
    return [
      h("h2", {}, "Slower than given"),
      hint(`By ${counted(info().trips, "trip")}, against ${given} as scaled to fit them all.`),
      items.length > 0 && h("ul", { class: "legend" }, keys),
      items.length
        ? h("ul", { class: "entries", "aria-label": "Slow streets" }, items)
        : hint("Nothing is much slower."),
      h(
        "div",
        { class: "row" },
        h(
          "button",
          {
            "data-key": "default",
            onclick: ignoreDoubleClick(() =>
              update({ default_weight: isDefault ? given : "learned" }),
            ),
          },
          `Route by ${isDefault ? given : "learned"} from now on`,
        ),
        h("button", { onclick: ignoreDoubleClick(forget) }, "Forget"),
      ),
      outlet,
    ];
  }

  const read = latest(signal, async (request) => {
    try {
      fill(root, shown(await get(pathTo("map/slowness", ref), request)));
    } catch (error) {
      if (!request.aborted) fill(root, fault(error));
    }
  });
  watch(signal, version, read);
  return root;
}
