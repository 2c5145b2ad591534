/** The queue by caller, and its jobs. Either can be cancelled. */

import { get, pathTo, send } from "../../api/requests.js";
import { ignoreDoubleClick, table } from "../../parts/controls.js";
import { createDeferredFill, h } from "../../parts/dom.js";
import { attempt, busy, fault, hint } from "../../parts/faces.js";
import { duration, number, percent } from "../../parts/format.js";
import { latest } from "../../parts/latest.js";
import { watch } from "../../state/changes.js";
import { refresh, service } from "../../state/service.js";

/** @import { Job, Status } from "../../api/types.js" */

const LISTED = 50;

/** @param {AbortSignal} signal */
export function queue(signal) {
  const title = h("h2", { tabindex: -1 }, "Jobs");
  const [callers, jobs, outlet] = [h("div"), h("div", {}, busy("Listing…")), h("div")];
  const [fillCallers, fillJobs] = [callers, jobs].map(createDeferredFill);

  /**
   * @param {string} text
   * @param {string} what
   * @param {string} path
   */
  function cancelButton(text, what, path) {
    const cancel = () =>
      confirm(`Cancel ${what}? Whoever waits for it gets an error.`) &&
      attempt(outlet, "Cancelling…", async () => {
        await send("DELETE", path);
        title.focus();
        await refresh(false);
      });
    const onclick = ignoreDoubleClick(cancel);
    return h("button", { "aria-label": `Cancel ${what}`, "data-key": path, onclick }, text);
  }

  /** @param {Status["callers"][number]} caller */
  const callerRow = ({ name, running, waiting, oldest_wait }) => [
    name,
    number(running),
    [number(waiting), waiting > 0 && h("small", {}, `for ${duration(oldest_wait)}`)],
    cancelButton(
      "Cancel all",
      `all the work of ${name}`,
      `v1/jobs?${new URLSearchParams({ caller: name })}`,
    ),
  ];

  /** @param {Job} job */
  const jobRow = (job) => [
    jobTitle(job),
    job.status === "running"
      ? running(job.progress, job.ran)
      : ["Queued", h("small", {}, `for ${duration(job.waited)}`)],
    cancelButton("Cancel", `the ${job.kind} job of ${job.caller}`, pathTo("jobs", job.id)),
  ];

  /** @param {AbortSignal} request */
  async function listJobs(request) {
    try {
      /** @type {Job[]} */
      const listed = (await get(`v1/jobs?limit=${LISTED}`, request)).jobs;
      const rest = (service.status?.waiting ?? 0) + (service.status?.running ?? 0) - LISTED;
      fillJobs(
        listed.length
          ? table(["Job", "Progress", ""], listed.map(jobRow))
          : hint("No job is running or queued."),
        rest > 0 && hint(`And ${number(rest)} more.`),
      );
    } catch (error) {
      if (!request.aborted) fillJobs(fault(error));
    }
  }
  watch(signal, () => service.polls, latest(signal, listJobs, { isPatient: true }));

  const busyCallers = () =>
    service.status?.callers.filter((caller) => caller.running + caller.waiting) ?? [];
  watch(signal, busyCallers, (all) => {
    const headings = ["Caller", "#Running", "#Waiting", ""];
    fillCallers(all.length ? table(headings, all.map(callerRow)) : hint("Nobody is waiting."));
  });

  return h(
    "div",
    { class: "halves" },
    h("section", { class: "stack" }, h("h2", {}, "Queue by caller"), callers),
    h("section", { class: "stack" }, title, outlet, jobs),
  );
}

/**
 * @param {Job["progress"]} progress
 * @param {number} seconds
 */
function running({ done, total }, seconds) {
  return [
    h("progress", { value: total > 0 && done, max: total || 1, "aria-label": "Progress" }),
    h(
      "small",
      {},
      `${total ? `${percent(done / total)}, running` : "Running"} for ${duration(seconds)}`,
    ),
  ];
}

/** @param {Job} job */
export function jobTitle({ id, kind, caller, priority }) {
  const code = h("code", { title: id }, id.slice(-8));
  return [kind, " ", code, h("small", {}, `${caller}, ${priority} priority`)];
}
