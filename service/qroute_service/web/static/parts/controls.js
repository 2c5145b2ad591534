/** The controls that several views use. */

import { address } from "../state/address.js";
import { watch } from "../state/changes.js";
import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * A row of buttons that choose the value of one key of the address. The first is the default.
 * @param {AbortSignal} signal
 * @param {string} label
 * @param {string} key
 * @param {Record<string, string>} options The text for each value.
 */
export function switcher(signal, label, key, options) {
  const values = Object.keys(options);
  const inputs = values.map((value, at) =>
    h("input", {
      type: "radio",
      name: key,
      onchange: () => address.set({ [key]: at ? value : null }),
    }),
  );
  watch(
    signal,
    () => address.oneOf(key, values),
    (chosen) => {
      inputs[values.indexOf(chosen)].checked = true;
    },
  );
  return h(
    "div",
    { class: "switcher", role: "radiogroup", "aria-label": label },
    values.map((value, at) => h("label", {}, inputs[at], h("span", {}, options[value]))),
  );
}

/**
 * Wrap the click listener of a destructive button. The second click of a double click is ignored,
 * since the first may have moved another row's button under the pointer.
 * @param {(event: MouseEvent) => unknown} listener
 */
export function ignoreDoubleClick(listener) {
  return (/** @type {MouseEvent} */ event) => event.detail > 1 || listener(event);
}

/**
 * @param {string} label
 * @param {Child} control
 */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/**
 * @param {string[]} headings One that begins with `#` is of numbers, and an empty one of buttons.
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const kinds = headings.map((heading) => ({ class: /^(#|$)/.test(heading) && "end" }));
  const head = headings.map((heading, at) =>
    h(heading ? "th" : "td", kinds[at], heading.replace(/^#/, "")),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => h("td", kinds[at], cell)),
    ),
  );
  return h(
    "div",
    { class: "scroller" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/**
 * @param {string} name
 * @param {unknown} document
 */
export function download(name, document) {
  const href = URL.createObjectURL(
    new Blob([JSON.stringify(document)], { type: "application/json" }),
  );
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
