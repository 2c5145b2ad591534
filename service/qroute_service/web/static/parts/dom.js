/** Builds elements. Text only ever becomes a text node, so no name or reason can be markup. */

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * An attribute that is a function listens, as `onclick` does. One that is false is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return made(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replace an element's children. The focus stays on whichever has the same `data-key`.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const shown = children.flat().filter((child) => child || child === 0);
  parent.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
  const key = focused?.getAttribute("data-key");
  const heir = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function made(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Return a `fill` of `parent` that waits while a pointer is pressed in it. A button that a poll
 * replaces between the press and the release would otherwise lose its click.
 * @param {HTMLElement} parent
 */
export function createDeferredFill(parent) {
  let pointerRelease = Promise.resolve();
  parent.addEventListener("pointerdown", () => {
    pointerRelease = new Promise((resolve) => {
      const listening = new AbortController();
      const onRelease = () => {
        listening.abort();
        setTimeout(resolve); // after the click event
      };
      for (const type of ["pointerup", "pointercancel", "contextmenu"])
        addEventListener(type, onRelease, { signal: listening.signal });
    });
  });
  return (/** @type {(Child | Child[])[]} */ ...children) =>
    pointerRelease.then(() => fill(parent, ...children));
}
