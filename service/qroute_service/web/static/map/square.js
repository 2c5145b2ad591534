/** Turns a graph's coordinates into those of the unit square that tiles divide, and back. */

import * as L from "../lib/leaflet/leaflet-src.esm.js";

/** @import { Outline, Position } from "../api/types.js" */

const DEGREE = Math.PI / 180;

/**
 * Leaflet is told that every map is flat: its longitude runs across the square, and its latitude down.
 * @param {Outline} outline
 */
export function squareOf({ kind, square: [left, top, right, bottom], bounds }) {
  const isGlobe = kind === "globe";
  const middle = (bounds[0] + bounds[2]) / 2;
  return {
    /** @param {Position} position */
    placed([x, y]) {
      const across = (x - left) / (right - left);
      if (!isGlobe) return L.latLng((y - top) / (bottom - top), across);
      const latitude = Math.max(bottom, Math.min(top, y));
      const down = 0.5 - Math.asinh(Math.tan(latitude * DEGREE)) / (2 * Math.PI);
      return L.latLng(down, across + Math.round(middle - across));
    },

    /**
     * @param {L.LatLng} place
     * @returns {Position}
     */
    position({ lat: down, lng: across }) {
      if (!isGlobe) return [left + across * (right - left), top + down * (bottom - top)];
      const latitude = Math.atan(Math.sinh((0.5 - down) * 2 * Math.PI)) / DEGREE;
      return [360 * (across - Math.floor(across)) - 180, latitude];
    },
  };
}
