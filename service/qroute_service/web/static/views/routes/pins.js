/** A pin on the map for each stop, which can be dragged. */

import { marker } from "../../map/nodes.js";
import { h } from "../../parts/dom.js";
import { fault } from "../../parts/faces.js";
import { latest } from "../../parts/latest.js";
import { during, watch } from "../../state/changes.js";

/** @import { GraphMap } from "../../map/graph-map.js" */
/** @import { Stops } from "./stops.js" */

/**
 * @param {AbortSignal} lifetime
 * @param {GraphMap} map
 * @param {Stops} stops
 */
export function showPins(lifetime, map, stops) {
  const slots = () => stops.used().map(({ at, title, sign }) => ({ at, title, sign }));
  during(lifetime, slots, (all, signal) => {
    for (const slot of all) showPin(signal, map, stops, slot);
  });
}

/**
 * @param {AbortSignal} signal
 * @param {GraphMap} map
 * @param {Stops} stops
 * @param {{at: number, title: string, sign: string}} slot
 */
function showPin(signal, map, stops, { at, title, sign }) {
  const face = h("span", { class: `pin pin-${sign}`, title }, h("b", {}, sign));
  const pin = marker(map, [0, 0], face, {
    draggable: true,
    interactive: true,
    autoPan: true,
    zIndexOffset: 5000,
  });
  const where = () => stops.known(stops.all()[at])?.position;
  let isDragged = false;

  function settle() {
    const position = where();
    if (isDragged || signal.aborted) return;
    if (position) pin.setLatLng(map.square.placed(position)).addTo(map.leaflet);
    else pin.remove();
  }

  const follow = latest(signal, async (request) => {
    const place = pin.getLatLng();
    try {
      const found = await stops.placeAt(map.positionOf(place), map.isOnNode(place), request);
      stops.put(at, found.text, found);
    } catch (error) {
      fault(error); // the pin goes back, and the banner says why
    }
    if (place === pin.getLatLng()) settle();
  });
  pin.on("drag dragend", ({ type }) => {
    isDragged = type === "drag";
    follow();
  });
  watch(signal, where, settle);
  signal.addEventListener("abort", () => pin.remove());
}
