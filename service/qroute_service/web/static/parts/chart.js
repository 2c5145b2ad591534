/** A chart of lines from zero, which differ in their dashes as well as their colour. */

import { h, svg } from "./dom.js";
import { number } from "./format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [340, 200, 44, 26, 10, 36];

/**
 * @param {string} summary What it shows, for those who cannot see it.
 * @param {string} across The title of the x axis.
 * @param {{name: string, points: number[][]}[]} lines The last is the one that matters.
 * @param {(value: number) => string} format
 */
export function chart(summary, across, lines, format = number) {
  const all = lines.flatMap((line) => line.points);
  const [xs, ys] = [0, 1].map((axis) => ticks(Math.max(0, ...all.map((point) => point[axis]))));
  /** @param {number} value */
  const x = (value) => LEFT + (value / xs[xs.length - 1]) * (WIDTH - LEFT - RIGHT);
  /** @param {number} value */
  const y = (value) => HEIGHT - BOTTOM - (value / ys[ys.length - 1]) * (HEIGHT - TOP - BOTTOM);
  /** @param {number} at */
  const kind = (at) => (at === lines.length - 1 ? "main" : "other");
  const picture = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    ys.map((at) => svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(at), y2: y(at) })),
    ys.map((at) => svg("text", { x: LEFT - 6, y: y(at) + 4, "text-anchor": "end" }, format(at))),
    xs.map((at) => svg("text", { x: x(at), y: HEIGHT - BOTTOM + 15 }, number(at))),
    svg("text", { x: (LEFT + WIDTH - RIGHT) / 2, y: HEIGHT - 4 }, across),
    lines.map(({ points }, at) =>
      svg("polyline", {
        class: kind(at),
        points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" "),
      }),
    ),
  );
  const keys = lines.map(({ name }, at) => h("li", { class: kind(at) }, name));
  return h("figure", {}, picture, lines.length > 1 && h("ul", { class: "legend" }, keys));
}

/**
 * Round numbers from zero to this one or just beyond.
 * @param {number} most
 */
function ticks(most) {
  if (!most) return [0, 1];
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * ([1, 2, 5].find((factor) => 5 * factor * power >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, at) => at * step);
}
