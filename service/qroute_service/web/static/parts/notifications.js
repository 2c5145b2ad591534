/** Messages above every view, about changes whose own form is no longer shown. */

import { fill, h } from "./dom.js";

/** @import { Child } from "./dom.js" */

/** Append a notification, and return the functions that update and remove it. */
export function createNotification() {
  const element = h("div", { class: "row spread" });
  document.getElementById("notifications")?.append(element);
  const remove = () => element.remove();
  return {
    remove,
    /**
     * @param {Child | Child[]} content
     * @param {Child} [button] Replaces the button that dismisses the notification.
     */
    show(content, button = h("button", { onclick: remove }, "Dismiss")) {
      fill(element, h("div", { class: "stack" }, content), button);
    },
  };
}
