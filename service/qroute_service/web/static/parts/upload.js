/** Takes a file, and sends it with the answers to whatever questions it raises. */

import { ApiError } from "../api/requests.js";
import { field } from "./controls.js";
import { fill, h } from "./dom.js";
import { attempt } from "./faces.js";
import { ChangeRunner } from "./pending-change.js";

/** @import { Question } from "../api/types.js" */
/** @import { Child } from "./dom.js" */
/** @import { Change } from "./pending-change.js" */

/** @type {Record<string, [string, Record<string, string>?]>} */
const QUESTIONS = {
  directed: ["Which way do its edges run?", { true: "One way, as listed", false: "Both ways" }],
  weight: ["Which columns are weights? Choose none to count hops."],
  profile: ["Who travels on this map?", { car: "A car", bike: "A bike", foot: "Someone on foot" }],
  header: ["What is its first row?", { true: "A header", false: "Data" }],
  sheet: ["Which sheet holds the edges?"],
  layer: ["Which layer holds the edges?"],
  day_first: ["How are its dates written?", { true: "Day first", false: "Month first" }],
};

/** An error ends with the flags that settle it, for which a question has its own choices. */
const FLAGS = /; [^;]*\s--[a-z][^;]*$/;

/**
 * A place to drop a file on, or to choose one by.
 * @param {string} title
 * @param {string} formats
 * @param {(file: File) => void} onFile
 */
export function dropZone(title, formats, onFile) {
  const input = h("input", { type: "file", class: "unseen" });
  const zone = h(
    "label",
    { class: "drop" },
    input,
    h("strong", {}, title),
    h("span", { class: "quiet" }, formats),
  );
  /** @param {FileList | null | undefined} files */
  const take = (files) => files?.length && onFile(files[0]);
  input.onchange = () => {
    take(input.files);
    input.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    take(event.dataTransfer?.files);
  };
  return zone;
}

/**
 * @param {File} file
 * @param {object} how
 * @param {string} how.action The text of its button.
 * @param {string} how.doing
 * @param {Child[]} how.fields
 * @param {Record<string, string>} how.options The label of each field that few files need.
 * @param {(form: FormData, change: Change) => Promise<void>} how.send
 */
export function uploadForm(file, { action, doing, fields, options, send }) {
  const questions = h("div", { class: "stack" });
  const outlet = h("div", { class: "stack" });
  const rare = Object.entries(options).map(([name, label]) => field(label, h("input", { name })));
  const runner = new ChangeRunner();
  const cancel = () => {
    runner.cancel();
    dismiss(form);
  };
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    { class: "card stack" },
    h("h3", {}, file.name),
    fields,
    questions,
    h("details", {}, h("summary", {}, "More options"), h("div", { class: "columns" }, rare)),
    outlet,
    h(
      "div",
      { class: "row" },
      h("button", { class: "primary" }, action),
      h("button", { type: "button", onclick: cancel }, "Cancel"),
    ),
  );

  async function sendOrAsk() {
    const filled = new FormData();
    for (const [name, value] of new FormData(form)) if (value) filled.append(name, value);
    if (questions.querySelector("[name=weight]") && !filled.has("weight"))
      filled.set("unweighted", "true");
    filled.set("file", file);
    try {
      await runner.run(form, doing, (change) => send(filled, change));
    } catch (error) {
      const asked = error instanceof ApiError && error.problem.question;
      if (!asked || !form.isConnected || questions.querySelector(`[name=${asked.option}]`))
        throw error;
      const next = question(asked, error.message.replace(FLAGS, ""));
      fill(questions, ...questions.children, next);
      next.querySelector("input")?.focus();
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(outlet, doing, sendOrAsk);
  };
  return form;
}

/**
 * Remove a form, and hand any focus that it has back to where its file was chosen.
 * @param {HTMLFormElement} form
 */
export function dismiss(form) {
  const chooser = document.querySelector(".drop input");
  if (form.contains(document.activeElement) && chooser instanceof HTMLElement) chooser.focus();
  form.remove();
}

/**
 * @param {Question} asked
 * @param {string} [cause]
 */
export function question({ option, choices }, cause) {
  const [title, texts] = QUESTIONS[option] ?? [option];
  const kind = option === "weight" ? { type: "checkbox" } : { type: "radio", required: true };
  return h(
    "fieldset",
    {},
    h("legend", {}, title),
    cause && h("p", { class: "quiet" }, cause),
    choices
      .map(String)
      .map((value) =>
        h(
          "label",
          { class: "choice" },
          h("input", { ...kind, name: option, value }),
          texts?.[value] ?? value,
        ),
      ),
  );
}
