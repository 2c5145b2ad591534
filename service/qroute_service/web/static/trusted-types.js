/**
 * The page's policy forbids making markup from text. This lets through the two constants that
 * Leaflet needs, so it must run before Leaflet does.
 */

Reflect.get(window, "trustedTypes")?.createPolicy("default", {
  /** @param {string} text */
  createHTML: (text) => (text === "" || text === "<svg/>" ? text : null),
});
