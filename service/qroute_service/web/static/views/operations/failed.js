/** The jobs that lately ended without an answer, and why. */

import { get } from "../../api/requests.js";
import { table } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { fault, hint } from "../../parts/faces.js";
import { duration } from "../../parts/format.js";
import { latest } from "../../parts/latest.js";
import { watch } from "../../state/changes.js";
import { service } from "../../state/service.js";
import { jobTitle } from "./queue.js";

/** @import { Job } from "../../api/types.js" */

/** The status has the causes of as many. */
const LISTED = 20;

/** @param {AbortSignal} signal */
export function failedJobs(signal) {
  const body = h("div");

  /** @param {Job} job */
  function row(job) {
    const failure = service.status?.failures.find((each) => each.job === job.id);
    const when = failure && new Date(failure.at).toLocaleString("en-GB");
    return [
      jobTitle(job),
      [failure?.message ?? "Cancelled", when && h("small", {}, when)],
      duration(job.ran),
    ];
  }

  const list = latest(signal, async (request) => {
    try {
      /** @type {Job[]} */
      const jobs = (await get(`v1/jobs?status=failed&limit=${LISTED}`, request)).jobs;
      fill(
        body,
        jobs.length
          ? table(["Job", "Why", "#Ran"], jobs.map(row))
          : hint("None has failed lately."),
      );
    } catch (error) {
      if (!request.aborted) fill(body, fault(error));
    }
  });
  watch(
    signal,
    () => [service.status?.jobs.failed, service.status?.failures, service.recoveries],
    list,
  );
  return h("section", { class: "stack" }, h("h2", {}, "Failed jobs"), body);
}
