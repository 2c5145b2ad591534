/** Paints a tile. Each layer differs in width, dashes or marks, and not in colour alone. */

/** @import { StreetLabel, Tile } from "../api/types.js" */

/** @typedef {"within" | "graph" | "slowness" | "closures"} LayerName */

/** A path of very many segments is slow to stroke. */
const BATCH = 4 * 500;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} pixels Its side on the page.
 * @param {number} street The width of the plainest line.
 * @param {LayerName} layer
 * @param {Tile} tile
 */
export function paint(canvas, pixels, street, layer, tile) {
  const isEmpty = !tile.strokes.length && !tile.marks.length;
  canvas.width = canvas.height = isEmpty ? 0 : Math.ceil(pixels * devicePixelRatio);
  const context = !isEmpty && canvas.getContext("2d");
  if (!context) return;
  context.scale(canvas.width / tile.size, canvas.width / tile.size);
  const theme = getComputedStyle(document.documentElement);
  const brush = new Brush(context, tile.size / pixels, theme);

  for (const { level, one_way, segments } of tile.strokes) {
    if (tile.cell) brush.cells(segments, tile.cell, layer === "graph" ? "floor" : "reached");
    else if (layer === "graph") {
      const shade = Math.min(level + Number(street < 1), 2); // a hairline needs a stronger one
      brush.lines(segments, `street-${shade}`, street * (1 + 0.4 * level));
    } else if (layer === "within") brush.lines(segments, "reached", street * 4 - 0.5);
    else if (layer === "closures") brush.lines(segments, "closed", 3, [1, 5]);
    else brush.lines(segments, `slow-${level}`, 3 * level, level === 1 ? [5, 5] : []);
    if (one_way && street >= 1.5) brush.arrows(segments, street);
  }
  if (layer === "closures") brush.crosses(tile.marks);
  else brush.rings(tile.marks);
  if (street >= 2) brush.names(tile.streets, tile.size);
}

class Brush {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} pixel Its size in the tile's units.
   * @param {CSSStyleDeclaration} theme
   */
  constructor(context, pixel, theme) {
    this.context = context;
    this.pixel = pixel;
    this.theme = theme;
  }

  /**
   * @param {string} colour The name of one in the theme.
   * @param {number} width
   */
  #dip(colour, width = 0) {
    this.context.strokeStyle = this.context.fillStyle = this.theme.getPropertyValue(`--${colour}`);
    this.context.lineWidth = width * this.pixel;
    this.context.lineCap = width > 1 ? "round" : "butt";
  }

  /**
   * @param {number[]} segments
   * @param {string} colour
   * @param {number} width
   * @param {number[]} dashes
   */
  lines(segments, colour, width, dashes = []) {
    const { context } = this;
    this.#dip(colour, width);
    context.setLineDash(dashes.map((length) => length * this.pixel));
    for (let first = 0; first < segments.length; first += BATCH) {
      context.beginPath();
      for (let at = first; at < Math.min(first + BATCH, segments.length); at += 4) {
        context.moveTo(segments[at], segments[at + 1]);
        context.lineTo(segments[at + 2], segments[at + 3]);
      }
      context.stroke();
    }
    context.setLineDash([]);
  }

  /**
   * On whole pixels, so that rows have no seams.
   * @param {number[]} segments
   * @param {number} height
   * @param {string} colour
   */
  cells(segments, height, colour) {
    const { context } = this;
    const scale = context.getTransform().a;
    this.#dip(colour);
    context.save();
    context.resetTransform();
    for (let at = 0; at < segments.length; at += 4) {
      const [left, right] = [segments[at], segments[at + 2]].map((x) => Math.round(x * scale));
      const top = Math.round((segments[at + 1] - height / 2 - 0.5) * scale);
      const bottom = Math.round((segments[at + 1] + height / 2 + 0.5) * scale);
      context.fillRect(left, top, right - left, bottom - top);
    }
    context.restore();
  }

  /**
   * @param {number[]} segments
   * @param {number} street Its width.
   */
  arrows(segments, street) {
    const size = (2 + street) * this.pixel;
    const barbs = [];
    for (let at = 0; at < segments.length; at += 4) {
      const [x1, y1, x2, y2] = segments.slice(at, at + 4);
      const length = Math.hypot(x2 - x1, y2 - y1);
      if (length < 5 * size) continue;
      const [x, y] = [0.4 * x1 + 0.6 * x2, 0.4 * y1 + 0.6 * y2];
      const [dx, dy] = [((x2 - x1) * size) / length, ((y2 - y1) * size) / length];
      barbs.push(x - dx - dy, y - dy + dx, x, y, x - dx + dy, y - dy - dx, x, y);
    }
    this.lines(barbs, "street-2", 1.5);
  }

  /** @param {number[]} marks */
  crosses(marks) {
    const arm = 2.5 * this.pixel;
    for (let at = 0; at < marks.length; at += 2) {
      const [x, y] = marks.slice(at, at + 2);
      this.lines([x, y, x + 0.1, y], "ground", 17);
      this.lines([x, y, x + 0.1, y], "closed", 14);
      this.lines(
        [x - arm, y - arm, x + arm, y + arm, x - arm, y + arm, x + arm, y - arm],
        "ground",
        1.8,
      );
    }
  }

  /** @param {number[]} marks */
  rings(marks) {
    const dots = marks.flatMap((x, at) =>
      at % 2 ? [] : [x, marks[at + 1], x + 0.1, marks[at + 1]],
    );
    this.lines(dots, "reached", 42);
  }

  /**
   * Those that fit their street and the tile, and cover no other.
   * @param {StreetLabel[]} streets
   * @param {number} size
   */
  names(streets, size) {
    const { context, pixel } = this;
    context.font = `500 ${11 * pixel}px ${this.theme.fontFamily}`;
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    /** @type {number[][]} */
    const taken = [];
    for (const { name, segment } of streets) {
      const [x1, y1, x2, y2] = segment;
      const [x, y, angle] = [(x1 + x2) / 2, (y1 + y2) / 2, Math.atan((y2 - y1) / (x2 - x1))];
      const half = context.measureText(name).width / 2;
      const [dx, dy] = [Math.cos(angle), Math.sin(angle)].map(
        (part) => Math.abs(part) * half + 9 * pixel,
      );
      const fits =
        half < 2.5 * Math.hypot(x2 - x1, y2 - y1) &&
        Math.min(x - dx, y - dy, size - x - dx, size - y - dy) > 0;
      if (
        !fits ||
        taken.some(([a, b, da, db]) => Math.abs(a - x) < da + dx && Math.abs(b - y) < db + dy)
      )
        continue;
      taken.push([x, y, dx, dy]);
      context.save();
      context.translate(x, y);
      context.rotate(angle);
      this.#dip("ground", 3.5);
      context.strokeText(name, 0, 0);
      this.#dip("quiet");
      context.fillText(name, 0, 0);
      context.restore();
    }
  }
}
