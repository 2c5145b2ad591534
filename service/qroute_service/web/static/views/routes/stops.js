/** The stops of the route in the address: what each text means, and where a click puts one. */

import { get, pathTo } from "../../api/requests.js";
import { spelled } from "../../parts/format.js";
import { address } from "../../state/address.js";

/** @import { Outline, Place, Position } from "../../api/types.js" */
/** @import { Scene } from "../../workspace.js" */

export const MODES = { route: "Route", alternatives: "Alternatives", within: "Within" };
const REMEMBERED = 2000;
const EQUATOR = 40_075_000;
/** A point must be within 1,000 of an edge. Among edges longer than this, a click seldom is. */
const LONG_EDGE = 5000;

/** @type {Map<string, Place>} By graph and text. */
const known = new Map();

export class Stops {
  /**
   * @param {Scene} scene
   * @param {() => string} mode
   */
  constructor(scene, mode) {
    this.scene = scene;
    this.mode = mode;
    /** The one that the next click moves, if none is empty. Without one, that is the last. */
    this.active = -1;
  }

  /** The start, any between and the goal. One that is not chosen yet is empty. */
  all() {
    const [start = "", ...rest] = address.all("stop");
    const graph = this.scene.info();
    return [
      start,
      ...(rest.length ? rest : [graph.goal === null ? "" : spelled(graph.goal, graph)]),
    ];
  }

  /** Those that the mode uses, each with its place among all. */
  used() {
    const all = this.all();
    const mode = this.mode();
    return all
      .map((text, at) => ({
        text,
        at,
        title: at === 0 ? "Start" : at === all.length - 1 ? "Goal" : `Stop ${at}`,
        sign: at === 0 ? "A" : at === all.length - 1 ? "B" : String(at),
      }))
      .filter(
        ({ title }) =>
          mode === "route" || title === "Start" || (title === "Goal" && mode !== "within"),
      );
  }

  /** @param {(all: string[]) => unknown} change */
  edit(change) {
    const stop = this.all();
    change(stop);
    address.set({ stop });
  }

  /**
   * @param {number} at
   * @param {string} text
   * @param {Place} [place] What that means, if it is known.
   */
  put(at, text, place) {
    if (place) this.#remember(text, place);
    this.edit((all) => all.splice(at, 1, text));
  }

  /** The stop that a click on the map is for. */
  next() {
    const used = this.used();
    return (
      used.find(({ text }) => !text) ??
      used.find(({ at }) => at === this.active) ??
      used[used.length - 1]
    ).at;
  }

  /**
   * @param {string} text
   * @param {AbortSignal} signal
   * @returns {Promise<Place>}
   */
  async meaning(text, signal) {
    return (
      this.known(text) ??
      this.#remember(text, await get(pathTo("map/place", this.scene.ref, { text }), signal))
    );
  }

  /** @param {string} text */
  known(text) {
    return known.get(this.#key(text));
  }

  /**
   * A point where the graph takes those, or else the nearest node.
   * @param {Position} position
   * @param {boolean} isOnNode
   * @param {AbortSignal} signal
   * @returns {Promise<Place>}
   */
  async placeAt(position, isOnNode, signal) {
    const [x, y] = position;
    const outline = this.scene.map?.outline();
    if (isOnNode || !outline || !takesPoints(outline)) {
      return (await get(pathTo("map/nearby", this.scene.ref, { x, y }), signal)).node;
    }
    return outline.kind === "globe"
      ? { stop: { lat: y, lon: x }, text: `geo:${y},${x}`, name: null, position }
      : { stop: { x, y }, text: `xy:${x},${y}`, name: null, position };
  }

  /**
   * @param {string} text
   * @param {Place} place
   */
  #remember(text, place) {
    if (known.size > REMEMBERED) known.clear();
    known.set(this.#key(text), place);
    return place;
  }

  /** @param {string} text */
  #key(text) {
    const drawn = this.scene.map?.outline().id ?? this.scene.info().hash;
    return `${drawn} ${text}`;
  }
}

/** @param {Outline} outline */
function takesPoints({ kind, spacing, square }) {
  const side = kind === "globe" ? EQUATOR : square[2] - square[0];
  return (kind === "globe" || kind === "plane") && spacing * side < LONG_EDGE;
}
