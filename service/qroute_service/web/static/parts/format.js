/** Numbers and labels as people read them. */

/** @import { GraphInfo, Label } from "../api/types.js" */

const PRECISE = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} value */
export function number(value) {
  if (value && (value >= 1e15 || value < 1e-4)) return value.toExponential(2);
  return (value >= 1000 ? WHOLE : PRECISE).format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${number(Math.round(1000 * share) / 10)}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
  const minutes = Math.round(whole / 60);
  return `${number(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

/** @param {number} size */
export function bytes(size) {
  const [unit, scale] = size >= 1e9 ? ["GB", 1e9] : size >= 1e6 ? ["MB", 1e6] : ["kB", 1e3];
  return `${Number((size / scale).toFixed(1))} ${unit}`;
}

/**
 * With its unit, where the name of the weight tells that.
 * @param {number | null} value
 * @param {string} weight
 */
export function amount(value, weight) {
  if (value === null) return "barred";
  if (weight === "seconds") return duration(value);
  if (weight !== "metres") return number(value);
  return value < 1000
    ? `${number(Math.round(value * 10) / 10)} m`
    : `${(value / 1000).toFixed(2)} km`;
}

/**
 * The same, with the name where there is no unit to show which weight it is.
 * @param {number | null} value
 * @param {string} weight
 */
export function total(value, weight) {
  const hasUnit = value !== null && (weight === "seconds" || weight === "metres");
  return hasUnit
    ? amount(value, weight)
    : `${weight === "weight" ? "cost" : weight} ${amount(value, weight)}`;
}

/**
 * As the gateway reads it back: where a graph could have both, 7 is a number and "7" a string.
 * @param {Label} label
 * @param {GraphInfo} graph
 * @returns {string}
 */
export function spelled(label, graph) {
  if (Array.isArray(label)) return label.map((part) => spelled(part, graph)).join(",");
  if (typeof label === "object") return label.integer;
  const isInDoubt =
    typeof label === "string" && graph.label_kinds.length > 1 && /^-?\d+(,-?\d+)*$/.test(label);
  return isInDoubt ? `"${label}"` : String(label);
}
