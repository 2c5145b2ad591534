/** How waiting, emptiness and errors look. */

import { ApiError } from "../api/requests.js";
import { fill, h } from "./dom.js";
import { createNotification } from "./notifications.js";

/** @import { Child } from "./dom.js" */

export const QUEUED = "Waiting for a worker…";

/** @param {string} text */
export function busy(text) {
  return h("p", { class: "busy", role: "status" }, text);
}

/** @param {Child[]} words */
export function hint(...words) {
  return h("p", { class: "quiet" }, words);
}

/** What a graph that is known only by its hash shows in place of the ways to change it. */
export function unchangeable() {
  return hint("This graph has no name, so it cannot be changed. Store it under a name first.");
}

/**
 * @param {"good" | "warn" | "bad"} tone
 * @param {string} title
 * @param {Child[]} words
 */
export function notice(tone, title, ...words) {
  return h("p", { class: `notice ${tone}` }, h("strong", {}, title), " ", words);
}

/**
 * Nothing for a request that was given up. Any other error that is not the API's is a bug.
 * @param {unknown} error
 */
export function fault(error) {
  if (error instanceof DOMException && error.name === "AbortError") return null;
  if (!(error instanceof ApiError)) throw error;
  const { code, detail } = error.problem;
  const title = code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
  const face = notice(code === "no_route" ? "warn" : "bad", `${title}:`, detail);
  face.role = "alert";
  return face;
}

/**
 * Do what a user asked for, once at a time, with its waiting and its error in `outlet`.
 * @param {HTMLElement} outlet
 * @param {string} doing
 * @param {() => Promise<Child | Child[] | void>} work Gives what to show afterwards.
 */
export async function attempt(outlet, doing, work) {
  if (outlet.dataset.busy) return;
  outlet.dataset.busy = "true";
  fill(outlet, busy(doing));
  try {
    fill(outlet, (await work()) ?? null);
  } catch (error) {
    const message = fault(error);
    fill(outlet, message);
    if (message && !outlet.isConnected) createNotification().show([hint(doing), message]);
  } finally {
    delete outlet.dataset.busy;
  }
}
