/** The nodes and weights of a small graph, as labels on its map. */

import * as L from "../lib/leaflet/leaflet-src.esm.js";
import { h } from "../parts/dom.js";
import { amount } from "../parts/format.js";
import { address } from "../state/address.js";
import { during } from "../state/changes.js";

/** @import { Outline, Position } from "../api/types.js" */
/** @import { GraphMap } from "./graph-map.js" */

/** With more nodes than this in view, weights and then names would hide the graph. */
const ROOM = { "no-weights": 25, crowded: 60 };

/**
 * An element that sits on the map.
 * @param {GraphMap} map
 * @param {Position} position
 * @param {HTMLElement} html
 * @param {L.MarkerOptions} [options]
 */
export function marker(map, position, html, options) {
  const icon = L.divIcon({ html, className: "marker", iconSize: [0, 0] });
  return L.marker(map.square.placed(position), {
    icon,
    keyboard: false,
    interactive: false,
    ...options,
  });
}

/**
 * @param {AbortSignal} lifetime
 * @param {GraphMap} map
 */
export function showNodes(lifetime, map) {
  if (map.outline().kind === "grid") return;
  during(
    lifetime,
    () => [map.outline().id, address.get("weight")],
    (_, signal) => {
      const outline = map.outline();
      const dots = outline.nodes.flatMap(({ position, name, text }) => {
        const label = name ?? text;
        const dot = h(
          "span",
          { class: label.length > 2 ? "node" : "node short" },
          h("b", {}, label),
        );
        return position ? [marker(map, position, dot)] : [];
      });
      const weights = weightsOf(outline).map(({ position, text }) =>
        marker(map, position, h("span", { class: "weight" }, text), { zIndexOffset: -1000 }),
      );
      map.show(signal, L.layerGroup([...weights, ...dots]));

      const thin = () => {
        const view = map.leaflet.getBounds();
        const count = dots.filter((dot) => view.contains(dot.getLatLng())).length;
        for (const [name, most] of Object.entries(ROOM)) {
          map.leaflet.getContainer().classList.toggle(name, count > most);
        }
      };
      thin();
      map.leaflet.on("moveend", thin);
      signal.addEventListener("abort", () => map.leaflet.off("moveend", thin));
    },
  );
}

/**
 * None if they are all the same.
 * @param {Outline} outline
 */
function weightsOf({ lines, weight_names }) {
  const name = address.oneOf("weight", weight_names);
  const labels = lines.map(({ position, weights }) => ({
    position,
    text: weights[name].map((value) => amount(value, name)).join(" / "),
  }));
  return new Set(labels.map(({ text }) => text)).size > 1 ? labels : [];
}
