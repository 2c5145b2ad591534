/** A graph's map, with one of the views that work on it beside that. */

import { ApiError, get, pathTo } from "./api/requests.js";
import { GraphMap } from "./map/graph-map.js";
import { fill, h } from "./parts/dom.js";
import { busy, fault, hint } from "./parts/faces.js";
import { latest } from "./parts/latest.js";
import { address } from "./state/address.js";
import { announce, during, watch } from "./state/changes.js";
import { service } from "./state/service.js";

/** @import { GraphInfo, Outline } from "./api/types.js" */

/**
 * What such a view works with.
 * @typedef {object} Scene
 * @property {string} ref The graph's name, or its hash.
 * @property {() => GraphInfo} info
 * @property {() => string} version Changes when whatever was asked should be asked again.
 * @property {GraphMap | null} map Null if the graph cannot be drawn.
 * @property {HTMLElement} drawer Room below the map.
 */
/** @typedef {Map<string, (signal: AbortSignal, scene: Scene) => HTMLElement>} Views */

/**
 * @param {AbortSignal} lifetime
 * @param {Views} views
 */
export function workspace(lifetime, views) {
  const root = h("div", { class: "workspace" });
  /** @param {(Node | null)[]} parts */
  const face = (...parts) => fill(root, h("div", { class: "face stack" }, parts));
  const toGraphs = () =>
    h("a", { class: "button primary", href: "#graphs" }, "Choose or add a graph");
  const read = () => {
    const ref = address.get("graph");
    const known = service.graph?.ref === ref ? service.graph : null;
    return { ref, isFound: Boolean(known?.info), error: known?.error?.message };
  };
  during(lifetime, read, ({ ref, isFound, error }, signal) => {
    if (!ref)
      face(h("h2", {}, "No graph is open"), hint("This view works on one graph."), toGraphs());
    else if (error) face(fault(service.graph?.error), toGraphs());
    else face(busy(`Drawing ${ref}…`));
    if (ref && isFound) open(signal, ref, root, views);
  });
  return root;
}

/**
 * @param {AbortSignal} lifetime
 * @param {string} ref
 * @param {HTMLElement} root
 * @param {Views} views
 */
function open(lifetime, ref, root, views) {
  let known = /** @type {GraphInfo} */ (service.graph?.info);
  const info = () => {
    if (service.graph?.ref === ref) known = service.graph.info ?? known;
    return known;
  };
  /** @type {Outline | undefined} */
  let outline;
  /** @type {ApiError | undefined} */
  let refusal;
  const stored = () => `${info().hash} ${service.recoveries}`;
  // The outline comes later than the hash, and what was placed by the old one must be placed again.
  const version = () => `${stored()} ${outline?.id}`;

  const readOutline = latest(lifetime, async (signal) => {
    try {
      outline = await get(pathTo("map/outline", ref), signal);
    } catch (error) {
      if (!fault(error) || !(error instanceof ApiError)) return;
      refusal = error;
      if ([413, 422].includes(error.problem.status)) outline = undefined;
    }
    announce();
  });
  watch(lifetime, stored, readOutline);

  const frame = () => (outline ? [outline.kind, outline.square, outline.bounds] : refusal?.message);
  during(lifetime, frame, (isKnown, signal) => {
    if (!isKnown) return;
    const [panel, canvas, drawer] = ["panel", "map", "drawer"].map((name) =>
      h("section", { class: name }),
    );
    fill(root, panel, h("div", { class: "stage" }, canvas, drawer));
    const first = outline;
    const map = first ? new GraphMap(signal, canvas, ref, () => outline ?? first, version) : null;
    if (!map)
      fill(
        canvas,
        h("div", { class: "face stack" }, h("h2", {}, "No map"), hint(refusal?.message)),
      );
    during(signal, address.view, (name, viewing) => {
      fill(drawer);
      fill(panel, views.get(name)?.(viewing, { ref, info, version, map, drawer }));
    });
  });
}
