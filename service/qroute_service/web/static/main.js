/** Starts the page, and shows the view that the address names. */

import "./trusted-types.js";
import { showBanner, showHeader } from "./header.js";
import { fill, h } from "./parts/dom.js";
import { busy } from "./parts/faces.js";
import { address } from "./state/address.js";
import { during } from "./state/changes.js";
import { keepAsking, service } from "./state/service.js";
import { closuresView } from "./views/closures/view.js";
import { graphsView } from "./views/graphs/view.js";
import { learningView } from "./views/learning/view.js";
import { operationsView } from "./views/operations/view.js";
import { routesView } from "./views/routes/view.js";
import { workspace } from "./workspace.js";

const PAGES = new Map([
  ["graphs", graphsView],
  ["operations", operationsView],
]);
const BESIDE_THE_MAP = new Map([
  ["routes", routesView],
  ["closures", closuresView],
  ["learning", learningView],
]);

const forever = new AbortController().signal;
const [header, banner, main] = ["header", "banner", "main"].map(
  (id) => /** @type {HTMLElement} */ (document.getElementById(id)),
);

/** A lone graph, as `qroute serve FILE` has, opens at once. */
function firstView() {
  const [only, ...others] = service.graphs ?? [];
  return only && !others.length
    ? address.to("routes", { graph: only.name ?? only.hash })
    : address.to("graphs", {});
}

showHeader(forever, header);
showBanner(forever, banner);
during(
  forever,
  () => (service.about ? (BESIDE_THE_MAP.has(address.view()) ? "map" : address.view()) : null),
  (name, signal) => {
    const page = PAGES.get(name ?? "");
    if (name === null) fill(main, h("div", { class: "face" }, busy("Reaching the service…")));
    else if (page) fill(main, page(signal));
    else if (BESIDE_THE_MAP.has(address.view())) fill(main, workspace(signal, BESIDE_THE_MAP));
    else address.replace(firstView());
  },
);
// A file that is dropped beside its place would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
keepAsking(forever);
