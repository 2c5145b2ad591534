/** Calls the gateway. Paths are relative, so that the page also works behind a proxy's prefix. */

import { authorization, replaceToken, storedToken } from "./token.js";

/** @import { Problem } from "./types.js" */

export const GEOJSON = "application/geo+json";
const LONGEST_WAIT = 3600;

/** An error in the API's own words. */
export class ApiError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/**
 * @typedef {object} Options
 * @property {AbortSignal} [signal]
 * @property {string} [accept]
 * @property {() => void} [onQueued] Called if the answer has to wait for a worker.
 */

/**
 * The path of something under `/v1/`, with a graph's name and the query as text.
 * @param {string} start
 * @param {string} ref
 * @param {Record<string, string | number>} [query]
 */
export function pathTo(start, ref, query = {}) {
  checkAddressable(ref);
  const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
  return `v1/${start}/${encodeURIComponent(ref)}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
}

/**
 * A browser takes these two for steps along the path, however they are escaped.
 * @param {string} ref
 */
export function checkAddressable(ref) {
  if (ref !== "." && ref !== "..") return;
  const detail = `a browser cannot ask for a graph named '${ref}'; use another name, or the command line`;
  throw new ApiError({ code: "invalid_request", title: "Invalid request", detail, status: 422 });
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body] A form, or anything else as JSON.
 * @param {Options} [options]
 * @returns {Promise<Response>}
 */
export async function send(method, path, body, { signal, accept } = {}) {
  const isJson = body && !(body instanceof FormData);
  const token = storedToken();
  const headers = {
    Accept: accept ?? "application/json",
    "Qroute-Caller": "web",
    ...(isJson && { "Content-Type": "application/json" }),
    ...authorization(),
  };
  const sent = isJson ? JSON.stringify(body) : body;
  const response = await fetch(path, { method, headers, signal, body: sent }).catch(() => {
    signal?.throwIfAborted();
    throw unreachable("the gateway does not answer; check that `qroute serve` is running");
  });
  if (response.status === 401) {
    await replaceToken(token);
    return send(method, path, body, { signal, accept });
  }
  if (response.ok) return response;
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new ApiError(await response.json());
  }
  throw unreachable(`something before the gateway answered ${response.status}`);
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function get(path, signal) {
  return (await send("GET", path, undefined, { signal })).json();
}

/**
 * The answer of a query, however long its job takes.
 * @param {string} path
 * @param {object} body
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function ask(path, body, options = {}, wait = 1) {
  const response = await send("POST", `${path}?wait=${wait}`, body, options);
  let job = await response.json();
  if (response.status !== 202) return job;
  options.onQueued?.();
  while (job.status === "queued" || job.status === "running") {
    job = await get(pathTo("jobs", job.id, { wait: 10 }), options.signal);
  }
  if (job.error) throw new ApiError(job.error);
  // Asking again gives the form that was asked for. If the cache has not kept the answer, its job
  // runs again, and a short wait would miss that for ever.
  return ask(path, body, options, LONGEST_WAIT);
}

/** @param {string} detail */
function unreachable(detail) {
  return new ApiError({ code: "unreachable", title: "Unreachable", detail, status: 0 });
}
