/** Chooses an edge or a node, on the map or by name, and closes it once that is confirmed. */

import { ApiError, get, pathTo, send } from "../../api/requests.js";
import * as L from "../../lib/leaflet/leaflet-src.esm.js";
import { field } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { attempt, hint, notice } from "../../parts/faces.js";
import { ChangeRunner } from "../../parts/pending-change.js";
import { placeInput } from "../../parts/place-input.js";
import { refresh } from "../../state/service.js";

/** @import { Nearby, Place, Position } from "../../api/types.js" */
/** @import { Change } from "../../parts/pending-change.js" */
/** @import { Scene } from "../../workspace.js" */

/** @typedef {{title: string, detail?: string, change: object, line: (Position | null)[]}} Target */

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function closeForm(signal, scene) {
  const { ref, map } = scene;
  const [chosen, outlet] = [h("div"), h("div")];
  const highlight = map?.show(
    signal,
    L.polyline([], { className: "line chosen", interactive: false }),
  );

  /** @param {Target} [target] */
  function choose(target) {
    const line = target?.line.filter((position) => position !== null) ?? [];
    if (map)
      highlight?.setLatLngs([...line, ...line.slice(-1)].map(map.square.placed)).bringToFront();
    fill(chosen, target && confirmation(target));
    chosen.querySelector("input")?.focus();
  }

  /** @param {Target} target */
  function confirmation({ title, detail, change }) {
    const reason = h("input", { maxlength: 200, placeholder: "Such as roadworks" });
    const runner = new ChangeRunner();
    const dismiss = () => {
      if (!form.isConnected) return;
      choose();
      map?.leaflet.getContainer().focus();
    };
    const cancel = () => {
      runner.cancel();
      dismiss();
    };
    /** @param {Change} pending */
    const close = async (pending) => {
      const requestId = crypto.getRandomValues(new BigUint64Array(2)).join("-");
      pending.findEffect = async () =>
        (await revokeRequest(ref, requestId)) ? null : `${title} was closed.`;
      const body = { ...change, reason: reason.value.trim(), request_id: requestId };
      await send("PATCH", pathTo("graphs", ref), body, { signal: pending.signal });
      pending.summary = notice("good", `${title} is closed.`);
    };
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      const doing = `Closing ${title}…`;
      attempt(outlet, doing, async () => {
        await runner.run(form, doing, close);
        dismiss();
        await refresh();
      });
    };
    const form = h(
      "form",
      { class: "card stack", onsubmit },
      h("div", {}, h("h3", {}, title), detail && hint(detail)),
      field("Reason", reason),
      h(
        "div",
        { class: "row" },
        h("button", { class: "danger" }, "Close it"),
        h("button", { type: "button", onclick: cancel }, "Cancel"),
      ),
    );
    return form;
  }

  map?.onPick(signal, ([x, y], isOnNode) =>
    attempt(outlet, "Looking…", async () => {
      /** @type {Nearby} */
      const { node, edge } = await get(pathTo("map/nearby", ref, { x, y }), signal);
      if (isOnNode || !edge) return choose(nodeTarget(node));
      const ends = `Edge ${edge.ends.join(edge.is_one_way ? " → " : " — ")}`;
      choose({
        title: edge.street ?? ends,
        detail: edge.street ? ends : "",
        change: { close: edge.edges },
        line: edge.line,
      });
    }),
  );

  const what = { grid: "a cell", layout: "an edge or a node", plane: "an edge", globe: "a street" };
  return h(
    "section",
    { class: "stack" },
    h("h2", {}, "Close something"),
    map && hint(`Click ${what[map.outline().kind]} on the map.`),
    chosen,
    outlet,
    byName(signal, scene, (pick) => attempt(outlet, "Looking…", async () => choose(await pick()))),
  );
}

/**
 * Spend `requestId` on an empty update, so that the update that was sent with it can never apply.
 * Returns false if that update has already applied.
 * @param {string} ref
 * @param {string} requestId
 */
async function revokeRequest(ref, requestId) {
  try {
    await send("PATCH", pathTo("graphs", ref), { request_id: requestId });
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.problem.code === "conflict") return false;
    throw error;
  }
}

/**
 * @param {Place} node
 * @returns {Target}
 */
function nodeTarget({ name, text, stop, position }) {
  return {
    title: `Node ${text}`,
    detail: name ?? "",
    change: { close_nodes: [stop] },
    line: [position],
  };
}

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 * @param {(pick: () => Promise<Target>) => void} onPick
 */
function byName(signal, { ref, map, info }, onPick) {
  const titles = ["Node", "To node"];
  const boxes = titles.map((title) => placeInput(signal, ref, title, () => {}));
  boxes[0].input.placeholder = "";
  boxes[1].input.placeholder = "For an edge";

  async function pick() {
    const texts = await Promise.all(boxes.map((box) => box.text()));
    /** @type {Place[]} */
    const [from, to] = await Promise.all(
      texts.filter(Boolean).map((text) => get(pathTo("map/place", ref, { text }), signal)),
    );
    if (!to) return nodeTarget(from);
    const title = `Edge ${from.text} ${info().directed ? "→" : "—"} ${to.text}`;
    return { title, change: { close: [[from.stop, to.stop]] }, line: [from.position, to.position] };
  }

  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    onPick(pick);
  };
  boxes[0].input.required = true;
  const fields = boxes.map((box, at) => field(titles[at], box.element));
  const form = h(
    "form",
    { class: "stack", onsubmit },
    h("div", { class: "columns" }, fields),
    h("button", {}, "Choose"),
  );
  return h("details", { open: !map }, h("summary", {}, "By its nodes"), form);
}
