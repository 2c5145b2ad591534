/** Keeps a display in step with input that changes faster than its answers come. */

const PATIENCE_MS = 400;

/**
 * Returns a function that runs `task`, one run at a time. Calls during a run make one more after
 * it, so a drag shows routes all along and ends on the right one. A slow run is given up instead.
 * @param {AbortSignal} lifetime
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {object} [options]
 * @param {boolean} [options.isPatient] Never give a run up: with calls on a timer, none might end.
 */
export function latest(lifetime, task, { isPatient = false } = {}) {
  /** @type {AbortController | undefined} */
  let running;
  let isStale = false;

  async function run() {
    if (lifetime.aborted) return;
    if (running) {
      const overtaken = running;
      if (!isStale && !isPatient)
        setTimeout(() => running === overtaken && overtaken.abort(), PATIENCE_MS);
      isStale = true;
      return;
    }
    running = new AbortController();
    isStale = false;
    try {
      await task(running.signal);
    } finally {
      running = undefined;
      if (isStale) run();
    }
  }

  lifetime.addEventListener("abort", () => running?.abort());
  return run;
}
