/** The buttons on a map, and the base map that one of them shows. */

import * as L from "../lib/leaflet/leaflet-src.esm.js";
import { h } from "../parts/dom.js";
import { service } from "../state/service.js";

/** @import { GraphMap } from "./graph-map.js" */

/** @param {GraphMap} map */
export function addMapControls(map) {
  const { leaflet } = map;
  /**
   * @param {string} sign
   * @param {string} label
   * @param {() => void} onclick
   */
  const button = (sign, label, onclick) =>
    h("button", { title: label, "aria-label": label, onclick }, sign);
  const controls = h(
    "div",
    { class: "map-controls" },
    button("+", "Zoom in", () => leaflet.zoomIn()),
    button("−", "Zoom out", () => leaflet.zoomOut()),
    button("⤢", "Show the whole graph", () => map.showWhole()),
  );
  for (const element of [controls, baseMapSwitch(map)]) {
    if (element) leaflet.getContainer().append(element);
    if (element) L.DomEvent.disableClickPropagation(element);
  }
}

/**
 * It is off at first, and not in the address, since its tiles tell their host where one looks.
 * @param {GraphMap} map
 */
function baseMapSwitch(map) {
  const source = service.about?.base_map;
  if (!source || map.outline().kind !== "globe") return null;
  const tiles = L.tileLayer(source.url, {
    zoomOffset: 1,
    maxNativeZoom: 18,
    maxZoom: 24,
    className: "base-map",
  });
  tiles.getTileSize = () => L.point(map.tileSize / 2, map.tileSize / 2);
  const credit = h("small", { hidden: true }, source.credit);
  const input = h("input", { type: "checkbox" });
  input.onchange = () => {
    credit.hidden = !input.checked;
    if (input.checked) tiles.addTo(map.leaflet);
    else tiles.remove();
  };
  const title = `Its tiles come from ${new URL(source.url).host}, which then sees where you look.`;
  return h("label", { class: "base-switch choice", title }, input, "Base map", credit);
}
