/** An arrow on the map for the best action at each node. */

import * as L from "../../lib/leaflet/leaflet-src.esm.js";
import { marker } from "../../map/nodes.js";
import { h } from "../../parts/dom.js";

/** @import { Training } from "../../api/types.js" */
/** @import { GraphMap } from "../../map/graph-map.js" */

/**
 * The column of a row's largest value, or -1 while it has learned nothing.
 * @param {number[]} row
 */
export function bestAction(row) {
  const most = Math.max(...row);
  return most > 0 ? row.indexOf(most) : -1;
}

/**
 * @param {AbortSignal} signal
 * @param {GraphMap} map
 * @returns {(training: Training, goal: unknown) => void}
 */
export function showPolicy(signal, map) {
  const group = map.show(signal, L.layerGroup());
  return ({ nodes, q_matrix }, goal) => {
    const drawn = new Map(
      map.outline().nodes.map(({ stop, position }) => [JSON.stringify(stop), position]),
    );
    const positions = nodes.map((node) => drawn.get(JSON.stringify(node)));
    group.clearLayers();
    for (const [state, row] of q_matrix.entries()) {
      const [from, to] = [positions[state], positions[bestAction(row)]];
      if (from && JSON.stringify(nodes[state]) === JSON.stringify(goal)) {
        group.addLayer(
          marker(map, from, h("span", { class: "pin pin-B", title: "Goal" }, h("b", {}, "★"))),
        );
      } else if (from && to) {
        const [tail, head] = [from, to].map(map.square.placed);
        const tip = L.latLng(0.35 * tail.lat + 0.65 * head.lat, 0.35 * tail.lng + 0.65 * head.lng);
        const arrow = h("span", { class: "arrow" });
        arrow.style.rotate = `${Math.atan2(head.lat - tail.lat, head.lng - tail.lng)}rad`;
        group.addLayer(L.polyline([tail, tip], { className: "line action", interactive: false }));
        group.addLayer(marker(map, from, arrow).setLatLng(tip));
      }
    }
  };
}
