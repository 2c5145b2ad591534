/** Ways to take a journey elsewhere: its answer as a file, and its request as code. */

import { ask, GEOJSON } from "../../api/requests.js";
import { download } from "../../parts/controls.js";
import { h } from "../../parts/dom.js";
import { attempt } from "../../parts/faces.js";
import { watch } from "../../state/changes.js";
import { asCurl, asPython } from "./snippets.js";

/** @import { Scene } from "../../workspace.js" */
/** @import { Journey } from "./journey.js" */

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 * @param {() => Journey} journey
 */
export function exports(signal, scene, journey) {
  const isGeo = scene.info().has_positions;
  const outlet = h("div");
  const save = async () => {
    const { path, body } = journey().request ?? {};
    if (!body) return;
    const answer = await ask(`v1/${path}`, body, { signal, accept: isGeo ? GEOJSON : undefined });
    download(`${path}.${isGeo ? "geojson" : "json"}`, answer);
  };
  const [curl, python] = ["curl", "Python"].map(snippet);
  const root = h(
    "details",
    { class: "export" },
    h("summary", {}, `${isGeo ? "GeoJSON" : "JSON"}, curl and Python`),
    h(
      "div",
      { class: "stack" },
      h(
        "button",
        { onclick: () => attempt(outlet, "Fetching…", save) },
        `Download ${isGeo ? "GeoJSON" : "JSON"}`,
      ),
      outlet,
      curl.element,
      python.element,
    ),
  );
  watch(
    signal,
    () => journey().request,
    (request) => {
      root.hidden = !request;
      curl.code.textContent = request ? asCurl(request) : "";
      python.code.textContent = request ? asPython(request) : "";
    },
  );
  return root;
}

/** @param {string} language */
function snippet(language) {
  const code = h("pre", { role: "group", "aria-label": `The request in ${language}` });
  const button = h("button", { class: "plain", "aria-label": `Copy ${language}` }, "Copy");
  button.onclick = () => {
    getSelection()?.selectAllChildren(code);
    // `navigator.clipboard` is missing from a page that came by plain HTTP from another machine.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => button.replaceChildren("Copy"), 1500);
  };
  return {
    code,
    element: h("div", {}, h("div", { class: "row spread" }, h("h3", {}, language), button), code),
  };
}
