/** Draws a journey on the map. */

import { ask } from "../../api/requests.js";
import * as L from "../../lib/leaflet/leaflet-src.esm.js";
import { address } from "../../state/address.js";
import { during } from "../../state/changes.js";

/** @import { GraphMap } from "../../map/graph-map.js" */
/** @import { Scene } from "../../workspace.js" */
/** @import { Journey, Way } from "./journey.js" */

/**
 * The place, among a journey's ways, of the one that is looked at.
 * @param {Journey} journey
 */
export function chosenWay({ ways }) {
  const at = Number(address.get("way")) - 1;
  return at in ways ? at : 0;
}

/**
 * @param {AbortSignal} lifetime
 * @param {Scene} scene
 * @param {GraphMap} map
 * @param {() => Journey} journey
 */
export function showLines(lifetime, scene, map, journey) {
  during(
    lifetime,
    () => [journey().turn, chosenWay(journey())],
    ([, chosen], signal) => {
      const { ways, before } = journey();
      /**
       * @param {Way} way
       * @param {string} className
       */
      const draw = ({ lines }, className) =>
        map.show(
          signal,
          L.polyline(
            lines.map((line) => line.map(map.square.placed)),
            { className, interactive: false },
          ),
        );
      if (before) draw(before, "line before");
      for (const other of ways.filter((_, at) => at !== chosen)) draw(other, "line other");
      for (const part of chosen in ways ? ["casing", "route"] : [])
        draw(ways[chosen], `line ${part}`);
    },
  );

  const isWithin = () => journey().reached !== undefined;
  during(lifetime, isWithin, (shows, signal) => {
    if (!shows) return;
    const body = () => journey().request?.body ?? {};
    /** @type {Parameters<GraphMap["showLayer"]>[3]} */
    const load = (zxy, request) => ask(`v1/map/within/${zxy}`, body(), { signal: request });
    map.showLayer(signal, "within", () => [body(), scene.version()], load);
  });
}
