/** A box that finds a node by its label, name or street as one types. */

import { get, pathTo } from "../api/requests.js";
import { fill, h } from "./dom.js";
import { fault } from "./faces.js";
import { latest } from "./latest.js";

/** @import { Place } from "../api/types.js" */

let made = 0;

/**
 * @param {AbortSignal} signal
 * @param {string} ref
 * @param {string} label
 * @param {(text: string, place?: Place) => void} onChoose Gets the bare text if nothing matches it.
 */
export function placeInput(signal, ref, label, onChoose) {
  const id = `places-${made++}`;
  const list = h("ul", { id, role: "listbox", "aria-label": `Matches for ${label}`, hidden: true });
  const input = h("input", {
    role: "combobox",
    "aria-label": label,
    "aria-controls": id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    autocomplete: "off",
    spellcheck: "false",
    placeholder: "Type a name, or click the map",
  });
  /** @type {Place[]} */
  let places = [];
  let [active, searched, shown, chosen, isTyping] = [0, "", "", "", false];

  /** @param {Place[]} found */
  function offer(found, at = 0) {
    [places, active] = [found, at];
    fill(list, found.map(option));
    list.hidden = !found.length;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `${id}-${at}`);
  }

  /**
   * @param {Place} place
   * @param {number} at
   */
  function option(place, at) {
    const attributes = {
      id: `${id}-${at}`,
      role: "option",
      "aria-selected": String(at === active),
    };
    const item = h(
      "li",
      attributes,
      place.name ?? place.text,
      place.name && h("small", {}, place.text),
    );
    item.onmousedown = (event) => {
      event.preventDefault(); // or the box would lose the focus first
      choose(place.text, place);
    };
    return item;
  }

  /** @param {AbortSignal} request */
  async function search(request) {
    const text = input.value;
    const found = await get(pathTo("map/search", ref, { text }), request).catch((error) => {
      fault(error); // the view says what is wrong once a place is chosen
      return { places: [] };
    });
    if (!isTyping || request.aborted) return;
    searched = text;
    offer(found.places);
  }

  /**
   * @param {string} text
   * @param {Place} [place]
   */
  function choose(text, place) {
    [isTyping, chosen] = [false, text];
    offer([]);
    show(place?.name ?? text);
    onChoose(text, place);
  }

  async function commit() {
    if (searched !== input.value) await search(signal);
    // A box that is taken away loses the focus too, and the address is then another view's.
    if (isTyping && !signal.aborted)
      choose(places[active]?.text ?? input.value.trim(), places[active]);
  }

  /** @param {string} text */
  function show(text) {
    shown = text;
    if (!isTyping) [input.value, searched] = [text, ""];
  }

  const suggest = latest(signal, search);
  input.oninput = () => {
    isTyping = true;
    suggest();
  };
  input.onfocus = () => input.select();
  input.onblur = () => isTyping && commit();
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && places.length) offer(places, (active + step + places.length) % places.length);
    else if (event.key === "Enter" && isTyping) commit();
    else if (event.key === "Escape") {
      isTyping = false;
      offer([]);
      show(shown);
    } else return;
    event.preventDefault();
  };

  /** What was last chosen, with whatever has been typed since. */
  async function text() {
    if (isTyping) await commit();
    return chosen;
  }

  return { element: h("div", { class: "combo" }, input, list), input, show, text };
}
