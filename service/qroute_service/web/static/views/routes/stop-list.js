/** A box for each stop, and the buttons that add, remove and swap them. */

import { ignoreDoubleClick } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { placeInput } from "../../parts/place-input.js";
import { during, watch } from "../../state/changes.js";

/** @import { Stops } from "./stops.js" */

/**
 * @param {AbortSignal} lifetime
 * @param {Stops} stops
 */
export function stopList(lifetime, stops) {
  const root = h("div", { class: "stops" });
  const slots = () => ({
    mode: stops.mode(),
    rows: stops.used().map(({ at, title, sign }) => ({ at, title, sign })),
  });
  during(lifetime, slots, ({ mode, rows }, signal) => {
    const add = () => {
      stops.edit((all) => all.splice(-1, 0, ""));
      [...root.querySelectorAll("input")].at(-2)?.focus();
    };
    const buttons = h(
      "div",
      { class: "row" },
      mode === "route" && h("button", { class: "plain", onclick: add }, "+ Add a stop"),
      h(
        "button",
        { class: "plain", onclick: () => stops.edit((all) => all.reverse()) },
        "⇅ Reverse",
      ),
    );
    fill(
      root,
      rows.map((row) => stopRow(signal, stops, row)),
      mode !== "within" && buttons,
    );
  });
  return root;
}

/**
 * @param {AbortSignal} signal
 * @param {Stops} stops
 * @param {{at: number, title: string, sign: string}} slot
 */
function stopRow(signal, stops, { at, title, sign }) {
  const { ref, map } = stops.scene;
  const box = placeInput(signal, ref, title, (text, place) => {
    stops.put(at, text, place);
    map?.reveal(
      stops
        .used()
        .map((stop) => stops.known(stop.text)?.position)
        .filter((each) => !!each),
    );
  });
  if (!map) box.input.placeholder = "Type a node";
  box.input.addEventListener("focus", () => {
    stops.active = at;
  });
  const shown = () => {
    const text = stops.all()[at] ?? "";
    return stops.known(text)?.name ?? text;
  };
  watch(signal, shown, box.show);

  /** @param {Event} event */
  const remove = ({ currentTarget }) => {
    const list = /** @type {Element} */ (currentTarget).closest(".stops");
    stops.edit((all) => all.splice(at, 1));
    list?.querySelectorAll("input")[at]?.focus();
  };
  const isVia = title.startsWith("Stop");
  return h(
    "div",
    { class: "stop" },
    h("span", { class: `sign pin-${sign}`, "aria-hidden": "true" }, sign),
    box.element,
    isVia &&
      h(
        "button",
        { class: "plain", "aria-label": `Remove ${title}`, onclick: ignoreDoubleClick(remove) },
        "✕",
      ),
  );
}
