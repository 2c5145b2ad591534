/** The view, as the address bar holds it: `#routes?graph=city&stop=3&stop=7`. */

import { announce } from "./changes.js";

/** Browsers limit how often the address may change, and a drag would pass that. */
const WRITE_MS = 200;

let view = "";
let query = new URLSearchParams();
let timer = 0;
/** The address as it was last read or written. */
let known = "";

function read() {
  clearTimeout(timer);
  known = location.hash;
  const [name, ...rest] = location.hash.slice(1).split("?");
  [view, query] = [name, new URLSearchParams(rest.join("?"))];
  announce();
}

function write() {
  clearTimeout(timer);
  if (location.hash !== known) return; // the user has left, and `hashchange` is on its way
  history.replaceState(null, "", link(view, query));
  known = location.hash;
}

/**
 * @param {string} name
 * @param {URLSearchParams} keys
 */
function link(name, keys) {
  const text = String(keys).replace(/%(2C|2F|3A)/g, (code) => decodeURIComponent(code));
  return `#${name}${text && "?"}${text}`;
}

/** @typedef {Record<string, string | string[] | null>} Changes */

/**
 * @param {URLSearchParams} keys
 * @param {Changes} changes
 */
function changed(keys, changes) {
  const next = new URLSearchParams(keys);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of [values ?? []].flat()) next.append(key, value);
  }
  return next;
}

export const address = {
  view: () => view,
  /** @param {string} key */
  get: (key) => query.get(key),
  /** @param {string} key */
  all: (key) => query.getAll(key),

  /**
   * The key's value if it is one of these, or else the first.
   * @param {string} key
   * @param {string[]} values
   */
  oneOf: (key, values) => values.find((value) => value === query.get(key)) ?? values[0],

  /** @param {Changes} changes A key that is null is removed. */
  set(changes) {
    query = changed(query, changes);
    clearTimeout(timer);
    timer = setTimeout(write, WRITE_MS);
    announce();
  },

  /**
   * The link to another view: of what is shown now or, with `keys`, of those alone.
   * @param {string} name
   * @param {Changes} [keys]
   */
  to: (name, keys) => link(name, keys ? changed(new URLSearchParams(), keys) : query),

  /** @param {string} target */
  replace(target) {
    history.replaceState(null, "", target);
    read();
  },
};

addEventListener("hashchange", read);
// Whatever a click leads away from must be in the history first.
addEventListener("click", () => view && write(), { capture: true });
read();
