/** Tells the views when the address or the service has changed. */

const events = new EventTarget();

export function announce() {
  events.dispatchEvent(new Event("change"));
}

/**
 * Call `act` with what `read` gives: now, and whenever that is different, until the signal.
 * @template Value
 * @param {AbortSignal} signal
 * @param {() => Value} read
 * @param {(value: Value) => unknown} act
 */
export function watch(signal, read, act) {
  /** @type {string | undefined} */
  let last;
  function check() {
    const value = read();
    const text = JSON.stringify([value]);
    if (text === last) return;
    last = text;
    act(value);
  }
  events.addEventListener("change", check, { signal });
  if (!signal.aborted) check();
}

/**
 * The same, for what should last only until the value changes again.
 * @template Value
 * @param {AbortSignal} signal
 * @param {() => Value} read
 * @param {(value: Value, signal: AbortSignal) => unknown} act
 */
export function during(signal, read, act) {
  let current = new AbortController();
  signal.addEventListener("abort", () => current.abort());
  watch(signal, read, (value) => {
    current.abort();
    current = new AbortController();
    act(value, current.signal);
  });
}
