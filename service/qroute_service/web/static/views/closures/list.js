/** What is closed and why. It follows the changes of other clients. */

import { get, pathTo, send } from "../../api/requests.js";
import { ignoreDoubleClick } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { attempt, busy, fault, hint } from "../../parts/faces.js";
import { number, spelled } from "../../parts/format.js";
import { latest } from "../../parts/latest.js";
import { watch } from "../../state/changes.js";
import { refresh, service } from "../../state/service.js";

/** @import { Closure } from "../../api/types.js" */
/** @import { Scene } from "../../workspace.js" */

/** @typedef {{key: string, name: string, reason: string, closures: Closure[]}} Row */

/** The gateway goes through every closure to list the first few, so many are read less often. */
const CLOSURES_PER_POLL = 2000;
/** The list takes no input for this long after a click on Reopen, while its rows move. */
const DOUBLE_CLICK_MS = 500;

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function closureList(signal, scene) {
  const title = h("h2", { tabindex: -1 }, "Closed");
  const [body, outlet] = [h("div", {}, busy("Listing…")), h("div")];
  let shown = "";

  /** @param {Row} row */
  function item({ key, name, reason, closures }) {
    const [{ edge, edge_id, node, position, reference }] = closures;
    const isOneWay =
      scene.info().directed &&
      new Set(closures.map((each) => JSON.stringify(each.edge))).size === 1;
    // Parallel edges without street names differ only in their ids.
    const idSuffix =
      edge_id !== null && !Array.isArray(reference) ? ` (${spelled(edge_id, scene.info())})` : "";
    const what = edge
      ? `Edge ${edge.map((end) => spelled(end, scene.info())).join(isOneWay ? " → " : " — ")}${idSuffix}`
      : `Node ${spelled(node ?? "", scene.info())}`;
    const references = new Map(
      closures.map((each) => [JSON.stringify(each.reference), each.reference]),
    );
    const change = edge ? { reopen: [...references.values()] } : { reopen_nodes: [node] };
    const reopen = ignoreDoubleClick(async () => {
      title.focus();
      body.inert = true;
      const doubleClickInterval = new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MS));
      await attempt(outlet, "Reopening…", async () => {
        await send("PATCH", pathTo("graphs", scene.ref), { ...change, reason });
        await refresh();
        await read();
      });
      await doubleClickInterval;
      body.inert = false;
    });
    const onclick = () => position && scene.map?.reveal([position], 3);
    return h(
      "li",
      {},
      h(
        "button",
        {
          class: "entry",
          title: name ? what : "Show it on the map",
          "data-key": `show ${key}`,
          onclick,
        },
        h("bdi", {}, name || what),
        h("small", {}, reason || "No reason given"),
      ),
      h(
        "button",
        { "aria-label": `Reopen ${name || what}`, "data-key": `reopen ${key}`, onclick: reopen },
        "Reopen",
      ),
    );
  }

  /** @param {AbortSignal} request */
  async function list(request) {
    try {
      /** @type {{count: number, closures: Closure[]}} */
      const { count, closures } = await get(pathTo("map/closures", scene.ref), request);
      const text = JSON.stringify([count, closures]);
      if (text === shown) return;
      shown = text;
      fill(
        body,
        count
          ? h("ul", { class: "entries", "aria-label": "Closures" }, rows(closures).map(item))
          : hint("Nothing is closed."),
        count > closures.length &&
          hint(`And ${number(count - closures.length)} more, which the map shows.`),
      );
    } catch (error) {
      shown = "";
      fill(body, fault(error));
    }
  }

  // A new reason leaves the hash as it is, so the list is also read as time passes.
  const due = () => {
    const { closed_edges, closed_nodes } = scene.info();
    const every = Math.ceil((closed_edges + closed_nodes + 1) / CLOSURES_PER_POLL);
    return [scene.version(), Math.floor(service.polls / every)];
  };
  const read = latest(signal, list, { isPatient: true });
  watch(signal, due, read);
  return h("section", { class: "stack ruled" }, title, outlet, body);
}

/**
 * A row for each reason of each street, with both directions in one. Edges that have the same
 * reference can only be reopened together, so they share a row that has all their names.
 * @param {Closure[]} closures
 */
function rows(closures) {
  const entries = closures.flatMap((closure) =>
    closure.reasons.map((reason) => ({ closure, reason })),
  );
  const byReference = Map.groupBy(entries, ({ closure, reason }) =>
    JSON.stringify([closure.reference, closure.node, reason]),
  );
  /** @type {Map<string, Row>} */
  const found = new Map();
  for (const group of byReference.values()) {
    const [
      {
        closure: { reference, node },
        reason,
      },
    ] = group;
    const members = group.map((entry) => entry.closure);
    const name = [...new Set(members.flatMap((each) => each.name ?? []))].sort().join(", ");
    const undirected = Array.isArray(reference)
      ? reference.map((end) => JSON.stringify(end)).sort()
      : reference;
    const key = JSON.stringify([undirected, node, name, reason]);
    found.set(key, {
      key,
      name,
      reason,
      closures: [...(found.get(key)?.closures ?? []), ...members],
    });
  }
  return [...found.values()];
}
