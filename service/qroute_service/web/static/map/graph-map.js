/** The map of one graph, on which the views draw. */

import { get, pathTo } from "../api/requests.js";
import * as L from "../lib/leaflet/leaflet-src.esm.js";
import { address } from "../state/address.js";
import { watch } from "../state/changes.js";
import { service } from "../state/service.js";
import { addMapControls } from "./map-controls.js";
import { showNodes } from "./nodes.js";
import { squareOf } from "./square.js";
import { Tiles } from "./tiles.js";

/** @import { Outline, Position, Tile } from "../api/types.js" */
/** @import { LayerName } from "./paint.js" */

const TILE = 512;
const PADDING = 36;

export class GraphMap {
  #isResetting = false;

  /**
   * @param {AbortSignal} signal
   * @param {HTMLElement} container
   * @param {string} ref
   * @param {() => Outline} outline
   * @param {() => string} version
   */
  constructor(signal, container, ref, outline, version) {
    const [left, top, right, bottom] = outline().bounds;
    this.ref = ref;
    this.outline = outline;
    this.square = squareOf(outline());
    this.bounds = L.latLngBounds([top, left], [bottom, right]);

    /** Zooms are whole, so that tiles stay sharp. It is their size that makes the graph fit. */
    this.tileSize = TILE;
    /** Whether it shows the whole graph, and should go on doing so as its container changes. */
    this.isWhole = true;
    this.leaflet = L.map(container, {
      crs: L.extend({}, L.CRS.Simple),
      zoomControl: false,
      attributionControl: false,
      doubleClickZoom: false,
      fadeAnimation: false,
      trackResize: false, // Leaflet's own would count as a move by the user
      zoomAnimation: !matchMedia("(prefers-reduced-motion)").matches,
    });
    container.ariaLabel =
      "Map. Arrow keys move it, plus and minus zoom, and Enter picks its middle.";
    // Leaflet moves the focus itself, and a browser takes that for the keyboard's doing.
    const byPointer = (/** @type {Event} */ { type }) =>
      container.classList.toggle("by-pointer", type === "pointerdown");
    for (const type of ["pointerdown", "keydown", "blur"])
      container.addEventListener(type, byPointer, { signal });
    container.dataset.kind = outline().kind;
    this.showWhole();
    this.#keepInAddress(signal);

    const refit = () => {
      // An outage's banner takes room, but refitting would drop tiles that cannot be had again.
      if (service.outage) return;
      if (this.leaflet.getSize().equals([container.clientWidth, container.clientHeight])) return;
      if (this.isWhole) this.showWhole();
      else this.leaflet.invalidateSize();
    };
    const resizing = new ResizeObserver(refit);
    resizing.observe(container);
    // By the next frame, the banner has gone.
    watch(
      signal,
      () => service.recoveries,
      () => requestAnimationFrame(() => signal.aborted || refit()),
    );
    signal.addEventListener("abort", () => {
      resizing.disconnect();
      // Leaflet ends a zoom on a timer, and that fails on a map that has been removed.
      this.leaflet.off("moveend");
      setTimeout(() => this.leaflet.remove(), 500);
    });
    this.showLayer(signal, "graph", () => [outline().id, service.recoveries]);
    this.showLayer(signal, "closures", version);
    showNodes(signal, this);
    addMapControls(this);
  }

  showWhole() {
    const { leaflet } = this;
    const { nodes, max_zoom, bounds } = this.outline();
    const padding = nodes.length ? 3 * PADDING : PADDING;
    const { clientWidth, clientHeight } = leaflet.getContainer();
    const side = Math.min(
      Math.max(clientWidth - padding, 100) / (bounds[2] - bounds[0]),
      Math.max(clientHeight - padding, 100) / (bounds[3] - bounds[1]),
      TILE * 2 ** Math.max(max_zoom, 1),
    );
    const zoom = Math.round(Math.log2(side / TILE));
    this.tileSize = 2 * Math.floor(side / 2 ** zoom / 2);
    const transformation = new L.Transformation(this.tileSize, 0, this.tileSize, 0);
    Object.assign(leaflet.options.crs ?? {}, { transformation });
    this.#isResetting = true;
    leaflet.invalidateSize({ pan: false });
    leaflet.setMinZoom(zoom - 2).setMaxZoom(Math.max(zoom, max_zoom));
    // With `reset`, every layer is placed afresh.
    leaflet.setView(this.bounds.getCenter(), zoom, /** @type {object} */ ({ reset: true }));
    this.#isResetting = false;
  }

  /** @param {AbortSignal} signal */
  #keepInAddress(signal) {
    /** @type {string | null} */
    let shown = null;
    watch(
      signal,
      () => address.get("at"),
      (at) => {
        if (at === shown) return;
        shown = at;
        this.#moveTo(at);
      },
    );
    this.leaflet.on("moveend", () => {
      this.isWhole = this.#isResetting;
      const at = [this.leaflet.getZoom(), ...this.positionOf(this.leaflet.getCenter())].join("/");
      shown = this.isWhole ? null : at;
      address.set({ at: shown });
    });
  }

  /** @param {string | null} at The zoom, x and y, as the address has them. */
  #moveTo(at) {
    const [z, x, y] = (at ?? "").split("/").map(Number);
    const center = Number.isFinite(z + x + y) && this.square.placed([x, y]);
    if (center && this.bounds.pad(20).contains(center)) {
      this.leaflet.setView(center, Math.round(z), { animate: false });
      this.isWhole = false;
    } else this.showWhole();
  }

  /**
   * With no more digits than a pixel has at the deepest zoom.
   * @param {L.LatLng} place
   * @returns {Position}
   */
  positionOf(place) {
    const { kind, square, max_zoom } = this.outline();
    const pixel = (square[2] - square[0]) / TILE / 2 ** max_zoom;
    const digits = kind === "globe" ? 5 : Math.min(Math.max(Math.ceil(-Math.log10(pixel)), 0), 100);
    const [x, y] = this.square.position(place).map((value) => Number(value.toFixed(digits)));
    return [x, y];
  }

  /**
   * Show something until the signal.
   * @template {L.Layer} Shown
   * @param {AbortSignal} signal
   * @param {Shown} layer
   */
  show(signal, layer) {
    if (!signal.aborted) layer.addTo(this.leaflet);
    signal.addEventListener("abort", () => layer.remove());
    return layer;
  }

  /**
   * Show one of the gateway's layers, and paint it again whenever `version` gives something new.
   * @param {AbortSignal} signal
   * @param {LayerName} name
   * @param {() => unknown} version
   * @param {(zxy: string, signal: AbortSignal) => Promise<Tile>} [load]
   */
  showLayer(signal, name, version, load) {
    load ??= (zxy, request) => get(pathTo(`map/tiles/${name}/${zxy}`, this.ref), request);
    const tiles = new Tiles(this, name, load);
    watch(signal, version, () => tiles.reload());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => tiles.reload(), {
      signal,
    });
    this.show(signal, tiles);
  }

  /**
   * Hear of a click on the map or, from the keyboard, of its middle.
   * @param {AbortSignal} signal
   * @param {(position: Position, isOnNode: boolean) => void} listener
   */
  onPick(signal, listener) {
    /** @param {L.LatLng} place */
    const pick = (place) => listener(this.positionOf(place), this.isOnNode(place));
    /** @type {L.LeafletEventHandlerFnMap} */
    const listeners = {
      click: (event) => pick(event.latlng),
      keydown: ({ originalEvent: { key, target } }) => {
        if (key === "Enter" && target === this.leaflet.getContainer())
          pick(this.leaflet.getCenter());
      },
    };
    this.leaflet.on(listeners);
    signal.addEventListener("abort", () => this.leaflet.off(listeners));
  }

  /**
   * Whether one of the nodes that are drawn as dots is here.
   * @param {L.LatLng} place
   */
  isOnNode(place) {
    const pixel = this.leaflet.project(place);
    return this.outline().nodes.some(
      ({ position }) =>
        position && this.leaflet.project(this.square.placed(position)).distanceTo(pixel) < 14,
    );
  }

  /**
   * Move the map, if it must, so that these are in view.
   * @param {Position[]} positions
   * @param {number} [closest] The zoom to go in to, as a distance from the deepest.
   */
  reveal(positions, closest) {
    if (!positions.length) return;
    const wanted = L.latLngBounds(positions.map(this.square.placed));
    const zoom = Math.max(
      this.leaflet.getZoom(),
      this.leaflet.getMaxZoom() - (closest ?? Infinity),
    );
    if (zoom > this.leaflet.getZoom() || !this.leaflet.getBounds().contains(wanted)) {
      this.leaflet.fitBounds(wanted, { maxZoom: zoom, padding: [PADDING, PADDING] });
    }
  }
}
