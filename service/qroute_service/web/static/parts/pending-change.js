/** Runs a change that the user can cancel, and reports whether the cancellation was in time. */

import { h } from "./dom.js";
import { busy, fault, notice } from "./faces.js";
import { createNotification } from "./notifications.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Change
 * @property {AbortSignal} signal Aborts when the user cancels.
 * @property {() => Promise<string | null>} [findEffect] Set it just before sending the request.
 *   After a cancellation it describes what was applied regardless, or returns null.
 * @property {Child | Child[]} [summary] Set it on success. It is shown if the form is gone.
 */

/** The gateway may commit between the abort and its detection of the closed connection. */
const RECHECK_DELAYS_MS = [0, 1000, 3000];

let startedCount = 0;
/** Removes the last "Nothing was changed", which the next change makes misleading. */
let removeConfirmation = () => {};

/** Runs the changes of one form, one at a time. */
export class ChangeRunner {
  /** @type {AbortController | undefined} */
  #controller;

  cancel() {
    this.#controller?.abort();
  }

  /**
   * Run `work`. If `form` leaves the page meanwhile, as on a view change, the progress, the Cancel
   * button and the outcome move to a notification. Rejects with an `AbortError` if cancelled.
   * @template Result
   * @param {HTMLElement} form
   * @param {string} progressText
   * @param {(change: Change) => Promise<Result>} work
   */
  async run(form, progressText, work) {
    const controller = new AbortController();
    this.#controller = controller;
    startedCount++;
    removeConfirmation();
    /** @type {Change} */
    const change = { signal: controller.signal };
    /** @type {ReturnType<typeof createNotification> | undefined} */
    let notification;
    const observer = new MutationObserver(() => {
      if (form.isConnected || notification || change.summary || change.signal.aborted) return;
      notification = createNotification();
      const onclick = () => controller.abort();
      notification.show(busy(progressText), h("button", { onclick }, "Cancel"));
    });
    observer.observe(document.body, { childList: true, subtree: true });
    change.signal.addEventListener("abort", () => reportCancellation(change));
    try {
      return await work(change);
    } finally {
      observer.disconnect();
      this.#controller = undefined;
      if (change.summary && !change.signal.aborted) notification?.show(change.summary);
      else notification?.remove();
    }
  }
}

/** @param {Change} change */
async function reportCancellation({ findEffect }) {
  if (!findEffect) return;
  const [notification, startedCountAtCancel] = [createNotification(), startedCount];
  notification.show(busy("Cancelling…"), null);
  for (const delay of RECHECK_DELAYS_MS) {
    await new Promise((resolve) => setTimeout(resolve, delay));
    // The effect of a later change must not be attributed to this one.
    if (delay && startedCount !== startedCountAtCancel) return;
    try {
      const effect = await findEffect();
      if (effect) {
        notification.remove();
        return createNotification().show(notice("warn", "Too late to cancel:", effect));
      }
      if (delay) continue;
      notification.show(notice("good", "Cancelled.", "Nothing was changed."));
      removeConfirmation();
      removeConfirmation = notification.remove;
    } catch (error) {
      const warning = notice("warn", "Not confirmed:", "the change may have been applied.");
      notification.remove();
      return createNotification().show([warning, fault(error)]);
    }
  }
}
