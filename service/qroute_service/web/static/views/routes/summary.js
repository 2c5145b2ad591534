/** A journey in words: its totals, its alternatives, and the streets or nodes on the way. */

import { ask } from "../../api/requests.js";
import { fill, h } from "../../parts/dom.js";
import { fault, hint } from "../../parts/faces.js";
import { amount, counted, number, spelled, total } from "../../parts/format.js";
import { address } from "../../state/address.js";
import { during, watch } from "../../state/changes.js";
import { chosenWay } from "./lines.js";

/** @import { Route } from "../../api/types.js" */
/** @import { Scene } from "../../workspace.js" */
/** @import { Journey, Way } from "./journey.js" */

const LISTED = 300;
/** While a pin is dragged, only its line is asked for. */
const SETTLE_MS = 120;

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 * @param {() => Journey} journey
 * @param {() => string} prompt What to say while there is no request.
 */
export function headline(signal, scene, journey, prompt) {
  const root = h("div", { class: "headline stack", "aria-live": "polite" });
  watch(
    signal,
    () => [journey().turn, chosenWay(journey()), prompt()],
    () => {
      const { face, ways, before, reached, request, weight } = journey();
      const was =
        before && h("p", { class: "was" }, `Before the last change: ${total(before.cost, weight)}`);
      if (face) fill(root, face, was);
      else if (reached !== undefined) {
        const share = `of ${number(scene.info().node_count)} are within ${amount(Number(request?.body.budget), weight)}`;
        fill(
          root,
          h("p", {}, h("strong", { class: "figure" }, counted(reached, "node")), " ", share),
        );
      } else if (request?.path === "alternatives") fill(root, alternatives(journey(), weight));
      else if (ways.length) fill(root, h("p", {}, totals(ways[0], weight)), was);
      else fill(root, hint(prompt()));
    },
  );
  return root;
}

/**
 * @param {Way} way
 * @param {string} weight
 */
function totals({ cost, totals: all }, weight) {
  const others = Object.entries(all).filter(([name]) => name !== weight);
  return [
    h("strong", { class: "figure" }, total(cost, weight)),
    " ",
    h("span", { class: "quiet" }, others.map(([name, value]) => total(value, name)).join(" · ")),
  ];
}

/**
 * @param {Journey} journey
 * @param {string} weight
 */
function alternatives(journey, weight) {
  const choices = journey.ways.map((way, at) => {
    const onchange = () => address.set({ way: at ? String(at + 1) : null });
    const input = h("input", {
      type: "radio",
      name: "way",
      "data-key": `way ${at}`,
      checked: at === chosenWay(journey),
      onchange,
    });
    return h("label", { class: "way choice" }, input, h("span", {}, totals(way, weight)));
  });
  return [
    h("div", { class: "ways", role: "radiogroup", "aria-label": "Alternatives" }, choices),
    choices.length === 1 && hint("No other route differs enough."),
  ];
}

/**
 * @param {AbortSignal} lifetime
 * @param {Scene} scene
 * @param {() => Journey} journey
 */
export function itinerary(lifetime, scene, journey) {
  const root = h("div");
  during(
    lifetime,
    () => [journey().turn, chosenWay(journey())],
    ([, chosen], signal) => {
      const { request, ways, weight } = journey();
      if (!request || !ways.length) return fill(root);
      const timer = setTimeout(async () => {
        try {
          const answer = await ask(`v1/${request.path}`, request.body, { signal });
          const route = (answer.routes ?? [answer])[chosen];
          fill(root, route && steps(scene, route, weight));
        } catch (error) {
          if (!signal.aborted) fill(root, fault(error));
        }
      }, SETTLE_MS);
      signal.addEventListener("abort", () => clearTimeout(timer));
    },
  );
  return root;
}

/**
 * @param {Scene} scene
 * @param {Route} route
 * @param {string} weight
 */
function steps(scene, { streets, nodes }, weight) {
  const names = new Map(
    scene.map?.outline().nodes.map(({ stop, name }) => [JSON.stringify(stop), name]),
  );
  const items = streets
    ? streets
        .slice(0, LISTED)
        .map(({ name, totals: own }) =>
          h(
            "li",
            {},
            h("bdi", { class: !name && "quiet" }, name ?? "Unnamed road"),
            h("span", { class: "quiet" }, amount(own[weight], weight)),
          ),
        )
    : nodes
        .slice(0, LISTED)
        .map((node) =>
          h("li", {}, h("bdi", {}, names.get(JSON.stringify(node)) ?? spelled(node, scene.info()))),
        );
  const count = (streets ?? nodes).length;
  const list = h(
    "ol",
    { class: streets ? "streets" : "nodes", "aria-label": streets ? "Streets" : "Nodes" },
    items,
  );
  const rest =
    count > LISTED && hint(`And ${number(count - LISTED)} more, which the download has.`);
  return streets || count <= 30
    ? [list, rest]
    : h("details", {}, h("summary", {}, counted(count, "node")), list, rest);
}
