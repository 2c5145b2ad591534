/** Stores a graph from a file. */

import { checkAddressable, send } from "../../api/requests.js";
import { field } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { notice } from "../../parts/faces.js";
import { counted } from "../../parts/format.js";
import { dropZone, question, uploadForm } from "../../parts/upload.js";
import { address } from "../../state/address.js";
import { fetchGraphInfo, refresh } from "../../state/service.js";

/** @import { Change } from "../../parts/pending-change.js" */

const OPTIONS = {
  weight: "Weight column",
  source: "Source column",
  target: "Target column",
  format: "Format",
  encoding: "Encoding",
};

export function addGraph() {
  const pending = h("div", { class: "stack" });
  /** What the user has agreed to replace, so that a file's questions do not ask it again. */
  let agreed = "";

  /**
   * @param {FormData} form
   * @param {Change} change
   * @param {HTMLElement} element The form on the page.
   */
  async function store(form, change, element) {
    const name = String(form.get("name"));
    checkAddressable(name);
    const old = await fetchGraphInfo(name);
    change.signal.throwIfAborted();
    const replaced = `${old?.hash} ${name}`;
    if (
      old &&
      replaced !== agreed &&
      !confirm(
        `Replace ${name} for everyone who uses it? It keeps its closures and what it has learned.`,
      )
    )
      return;
    agreed = replaced;
    if (old) form.set("expected", old.hash);
    change.findEffect = async () => {
      const current = await fetchGraphInfo(name);
      if (!current || current.hash === old?.hash) return null;
      return `${name} has been ${old ? "replaced" : "stored"} since the upload began.`;
    };
    const response = await send("POST", "v1/graphs", form, { signal: change.signal });
    /** @type {{notes?: string[], dropped?: unknown[], unmatched?: object}} */
    const { notes = [], dropped = [], unmatched } = await response.json();
    refresh();

    const href = address.to("routes", { graph: name });
    const kept = "kept for a later upload, since nothing in this one matches";
    if (dropped.length) notes.push(`${counted(dropped.length, "closure")} ${kept}`);
    if (unmatched) notes.push(`some turn rules, infinite weights or learned times ${kept}`);
    const open = h("a", { class: "button primary", href }, `Open ${name}`);
    const items = notes.map((note) => h("li", {}, note));
    change.summary = [
      notice("good", `${name} is stored.`),
      h("ul", { class: "faults" }, items),
      h("div", {}, open),
    ];
    if (!element.isConnected) return;
    fill(pending, change.summary);
    open.focus();
    if (!notes.length) location.hash = href;
  }

  /** @param {File} file */
  async function onFile(file) {
    agreed = "";
    const opening = await file
      .slice(0, 1000)
      .text()
      .catch(() => "");
    const isOsm = /\.osm\b|\.pbf$/i.test(file.name) || /<osm[\s>]|OSMHeader/.test(opening);
    const name = h("input", {
      name: "name",
      required: true,
      value: file.name.replace(/(?<=.)\..*/, ""),
    });
    const fields = [
      field("Name", name),
      isOsm && question({ option: "profile", choices: ["car", "bike", "foot"] }),
    ];
    /** @type {HTMLFormElement} */
    const element = uploadForm(file, {
      action: "Add it",
      doing: `Reading ${file.name}…`,
      fields,
      options: OPTIONS,
      send: (form, change) => store(form, change, element),
    });
    fill(pending, element);
    name.select();
  }

  const formats =
    "OpenStreetMap, GeoJSON, CSV, Excel, GraphML, a zipped shapefile, a grid and more";
  return [dropZone("Drop a file here, or choose one", formats, onFile), pending];
}
