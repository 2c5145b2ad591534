/** What every view has above it: the graph, the other views, and how the service is. */

import { fill, h } from "./parts/dom.js";
import { fault, notice } from "./parts/faces.js";
import { counted } from "./parts/format.js";
import { address } from "./state/address.js";
import { watch } from "./state/changes.js";
import { service } from "./state/service.js";

const VIEWS = ["Graphs", "Routes", "Closures", "Learning", "Operations"];

/**
 * @param {AbortSignal} signal
 * @param {HTMLElement} header
 */
export function showHeader(signal, header) {
  const links = VIEWS.map((title) => h("a", {}, title));
  watch(
    signal,
    () => [address.to(address.view())],
    () => {
      for (const link of links) {
        const name = link.text.toLowerCase();
        link.href = address.to(name);
        link.ariaCurrent = name === address.view() ? "page" : null;
      }
      const view = links.find((link) => link.ariaCurrent)?.text;
      document.title = [view, address.get("graph"), "qroute"].filter(Boolean).join(" · ");
    },
  );
  const brand = h("h1", {}, h("img", { src: "web/icon.svg", alt: "" }), "qroute");
  fill(
    header,
    brand,
    graphChooser(signal),
    h("nav", { "aria-label": "Views" }, links),
    health(signal),
  );
}

/** @param {AbortSignal} signal */
function graphChooser(signal) {
  const select = h("select", { "aria-label": "Graph" });
  select.onchange = () => {
    const view = ["closures", "learning"].includes(address.view()) ? address.view() : "routes";
    location.hash = address.to(view, { graph: select.value });
  };
  const read = () => ({
    chosen: address.get("graph"),
    refs: (service.graphs ?? []).map((graph) => graph.name ?? graph.hash),
  });
  watch(signal, read, ({ chosen, refs }) => {
    const options = [...new Set([...refs, chosen ?? ""])].map((value) =>
      h("option", { value, disabled: !value }, value || "Choose a graph"),
    );
    fill(select, options);
    select.value = chosen ?? "";
    select.hidden = !refs.length;
  });
  return select;
}

/** @param {AbortSignal} signal */
function health(signal) {
  const badge = h("span");
  const read = () => (service.outage ? -1 : service.status?.workers.length);
  watch(signal, read, (workers) => {
    if (workers === undefined) return;
    badge.className = `health ${workers < 0 ? "bad" : workers ? "good" : "warn"}`;
    badge.textContent =
      workers < 0 ? "Offline" : workers ? counted(workers, "worker") : "No worker";
  });
  return badge;
}

/**
 * @param {AbortSignal} signal
 * @param {HTMLElement} banner
 */
export function showBanner(signal, banner) {
  const read = () => ({
    outage: service.outage?.message,
    hasNoWorker: service.status?.workers.length === 0 && !service.about?.embedded,
    isSuspended: service.status?.suspended,
  });
  watch(signal, read, ({ outage, hasNoWorker, isSuspended }) => {
    const wait = "Quick queries are still answered, but jobs wait until";
    if (outage) fill(banner, fault(service.outage));
    else if (hasNoWorker)
      fill(
        banner,
        notice("warn", "No worker is running.", `${wait} you run `, h("code", {}, "qroute worker")),
      );
    else if (isSuspended)
      fill(
        banner,
        notice("warn", "The queue is suspended.", `${wait} you run `, h("code", {}, "rq resume")),
      );
    else fill(banner);
  });
}
