/** A layer of canvases, each painted from a tile that the gateway cuts for it. */

import * as L from "../lib/leaflet/leaflet-src.esm.js";
import { h } from "../parts/dom.js";
import { fault } from "../parts/faces.js";
import { paint } from "./paint.js";

/** @import { Outline, Tile } from "../api/types.js" */
/** @import { GraphMap } from "./graph-map.js" */
/** @import { LayerName } from "./paint.js" */

export class Tiles extends L.GridLayer {
  /** @type {Map<HTMLElement, {coords: L.Coords, request?: AbortController}>} */
  #shown = new Map();
  #name;
  #load;
  #map;

  /**
   * @param {GraphMap} map
   * @param {LayerName} name
   * @param {(zxy: string, signal: AbortSignal) => Promise<Tile>} load
   */
  constructor(map, name, load) {
    super({
      bounds: map.bounds.pad(0.05),
      minZoom: -Infinity,
      className: `tiles-${name}`,
      // What is reached glows under streets, but covers a grid's floor.
      zIndex: name === "within" && map.outline().kind !== "grid" ? 2 : name === "graph" ? 3 : 4,
      pane: name === "closures" ? "shadowPane" : "tilePane", // closures lie over routes
      updateWhenZooming: false,
    });
    this.#name = name;
    this.#load = load;
    this.#map = map;
    this.on("tileunload", ({ tile }) => {
      this.#shown.get(tile)?.request?.abort();
      this.#shown.delete(tile);
    });
  }

  getTileSize() {
    return L.point(this.#map.tileSize, this.#map.tileSize);
  }

  /**
   * @param {L.Coords} coords
   * @param {L.DoneCallback} done
   */
  createTile(coords, done) {
    const canvas = h("canvas", { width: 0, height: 0 });
    this.#shown.set(canvas, { coords });
    this.#fill(canvas).then(() => this.#shown.has(canvas) && done(undefined, canvas));
    return canvas;
  }

  /** Each tile keeps its picture until the new one has come. */
  reload() {
    for (const canvas of this.#shown.keys()) this.#fill(/** @type {HTMLCanvasElement} */ (canvas));
  }

  /** @param {HTMLCanvasElement} canvas */
  async #fill(canvas) {
    const slot = this.#shown.get(canvas);
    if (!slot) return;
    const { z, x, y } = slot.coords;
    slot.request?.abort();
    slot.request = new AbortController();
    try {
      const tile = await this.#load(`${z}/${x}/${y}`, slot.request.signal);
      const { tileSize, outline } = this.#map;
      paint(canvas, tileSize, lineWidth(outline(), tileSize * 2 ** z), this.#name, tile);
    } catch (error) {
      fault(error); // the banner or the view says why, and the tile is loaded again when that passes
    }
  }
}

/**
 * Lines widen as their edges grow, but stay thin where a layout crosses many.
 * @param {Outline} outline
 * @param {number} side Of the unit square, in pixels.
 */
function lineWidth({ kind, nodes, spacing }, side) {
  const widest = kind === "layout" && nodes.length > 30 ? 1.5 : 3;
  return Math.min(Math.max(0.42 * Math.sqrt(spacing * side), 0.6), widest);
}
