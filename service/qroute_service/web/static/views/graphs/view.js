/** The stored graphs, and the ways to add one. */

import { get, pathTo, send } from "../../api/requests.js";
import { ignoreDoubleClick, table } from "../../parts/controls.js";
import { createDeferredFill, fill, h } from "../../parts/dom.js";
import { attempt, fault, hint } from "../../parts/faces.js";
import { counted, number } from "../../parts/format.js";
import { address } from "../../state/address.js";
import { watch } from "../../state/changes.js";
import { refresh, service } from "../../state/service.js";
import { addGraph } from "./add.js";

/** @import { GraphInfo } from "../../api/types.js" */

/** @param {AbortSignal} signal */
export function graphsView(signal) {
  const passing =
    service.about?.embedded &&
    hint("This gateway has no Redis, so what you add lasts only until it stops.");
  return h(
    "div",
    { class: "page" },
    h(
      "div",
      { class: "intro" },
      h("h2", {}, "Shortest paths on your own graphs"),
      hint("Open a graph to find routes on it, close its streets, and learn from real trips."),
    ),
    stored(signal),
    h("section", { class: "stack" }, h("h2", {}, "Add a graph"), addGraph(), passing),
    examples(signal),
  );
}

/** @param {AbortSignal} signal */
function stored(signal) {
  const title = h("h2", { tabindex: -1 }, "Stored graphs");
  const [body, outlet] = [h("div"), h("div")];
  const fillBody = createDeferredFill(body);

  /** @param {GraphInfo} graph */
  function row(graph) {
    const { name, hash, node_count, edge_count, closed_edges, closed_nodes, trips } = graph;
    const [ref, shown] = [name ?? hash, name ?? `${hash.slice(0, 12)}…`];
    const remove = () =>
      confirm(warning(graph, shown)) &&
      attempt(outlet, "Deleting…", async () => {
        await send("DELETE", pathTo("graphs", ref));
        if (address.get("graph") === ref) address.replace(address.to("graphs", {}));
        title.focus();
        await refresh();
      });
    const facts = [
      graph.has_positions && "map",
      graph.directed ? "directed" : "undirected",
      graph.prepared && "prepared",
      closed_edges + closed_nodes > 0 && `${number(closed_edges + closed_nodes)} closed`,
      trips > 0 && counted(trips, "trip"),
    ];
    return [
      [
        h("a", { href: address.to("routes", { graph: ref }), "data-key": `open ${ref}` }, shown),
        h("small", {}, facts.filter(Boolean).join(" · ")),
      ],
      number(node_count),
      number(edge_count),
      graph.weight_names.join(", "),
      h(
        "button",
        {
          "aria-label": `Delete ${shown}`,
          "data-key": `delete ${ref}`,
          onclick: ignoreDoubleClick(remove),
        },
        "Delete",
      ),
    ];
  }

  watch(
    signal,
    () => service.graphs ?? [],
    (graphs) => {
      const none = hint("There are none yet. Add a file, or start from an example.");
      fillBody(
        graphs.length ? table(["Name", "#Nodes", "#Edges", "Weights", ""], graphs.map(row)) : none,
      );
    },
  );
  return h("section", { class: "stack stored" }, title, body, outlet);
}

/**
 * Deleting a hash deletes every name that points at it, so those are listed.
 * @param {GraphInfo} graph
 * @param {string} shown
 */
function warning({ name, hash }, shown) {
  const question = `Delete ${shown}, with its closures and what it has learned?`;
  const names = (service.graphs ?? []).flatMap((each) => (each.hash === hash && each.name) || []);
  return name || !names.length
    ? question
    : `${question} These names are of the same graph, and go with it: ${names.join(", ")}.`;
}

/** @param {AbortSignal} signal */
function examples(signal) {
  const [cards, outlet] = [h("div", { class: "cards" }), h("div")];

  /** @param {{name: string, title: string, summary: string, stops: string[]}} example */
  function card({ name, title, summary, stops }) {
    const onclick = () =>
      attempt(outlet, `Opening ${title}…`, async () => {
        await send("POST", pathTo("examples", name));
        if (outlet.isConnected) location.hash = address.to("routes", { graph: name, stop: stops });
        await refresh();
      });
    return h(
      "button",
      { class: "card example", onclick },
      h("strong", {}, title),
      h("span", { class: "quiet" }, summary),
    );
  }

  get("v1/examples", signal).then(
    (listed) => fill(cards, listed.examples.map(card)),
    (error) => fill(outlet, fault(error)),
  );
  return h("section", { class: "stack" }, h("h2", {}, "Or start from an example"), cards, outlet);
}
