/** Asks for the gateway's token once, and keeps it in this browser. It goes in a header alone. */

import { h } from "../parts/dom.js";

const KEY = "qroute-token";

/** @type {Promise<void> | undefined} */
let asking;

export function storedToken() {
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
}

/** @returns {Record<string, string>} */
export function authorization() {
  const token = storedToken();
  // A header takes a character for each byte.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token ?? ""));
  return token ? { Authorization: `Bearer ${bytes}` } : {};
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/**
 * Wait for a token other than the one that was refused. All requests share one dialog.
 * @param {string | null} refused
 */
export async function replaceToken(refused) {
  if (asking || storedToken() === refused) {
    asking ??= ask(refused !== null).finally(() => {
      asking = undefined;
    });
    await asking;
  }
}

/**
 * @param {boolean} wasWrong
 * @returns {Promise<void>}
 */
function ask(wasWrong) {
  forgetToken();
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const remember = h("input", { type: "checkbox" });
  const form = h(
    "form",
    { class: "stack" },
    h("h2", { id: "token-title" }, "This gateway needs its token"),
    h("p", { class: "quiet" }, "It is the QROUTE_TOKEN that the gateway was started with."),
    wasWrong && h("p", { class: "notice bad", role: "alert" }, "That token was refused."),
    h("input", { autocomplete: "username", value: "qroute", hidden: true }), // for password managers
    h("label", { class: "field" }, "Token", token),
    h("label", { class: "choice" }, remember, "Remember it on this device"),
    h("button", { class: "primary" }, "Continue"),
  );
  const dialog = h("dialog", { "aria-labelledby": "token-title" }, form);
  dialog.onclose = () => dialog.showModal(); // nothing works without it
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      (remember.checked ? localStorage : sessionStorage).setItem(KEY, token.value.trim());
      dialog.remove();
      resolve();
    };
  });
}
