/** What the service is like now. It is asked again and again, so that others' changes show. */

import { ApiError, get, pathTo } from "../api/requests.js";
import { address } from "./address.js";
import { announce, watch } from "./changes.js";

/** @import { About, GraphInfo, Status } from "../api/types.js" */

const POLL_MS = 1500;
/** The list of graphs is dearer, so beside a map it is read only every so many times. */
const LIST_EVERY = 10;

export const service = {
  /** @type {About | null} */
  about: null,
  /** @type {Status | null} */
  status: null,
  /** @type {GraphInfo[] | null} */
  graphs: null,
  /** @type {{ref: string, info?: GraphInfo, error?: ApiError} | null} The one in the address. */
  graph: null,
  /** @type {ApiError | null} Why it cannot be asked. */
  outage: null,
  /** Counts its answers, for what is read along with them. */
  polls: 0,
  /** Counts its returns from an outage, after which whatever failed is tried again. */
  recoveries: 0,
};

let [started, finished] = [0, 0];

/** Ask now, as after a change. */
export async function refresh(withList = true) {
  const [turn, ref] = [++started, address.get("graph")];
  /** @type {Partial<typeof service>} */
  let news;
  try {
    // It is the one call that gives up quickly when Redis is away.
    const status = await get("v1/status");
    const [about, list, graph] = await Promise.all([
      service.about ?? get("v1/about"),
      withList || !service.graphs ? get("v1/graphs") : service,
      ref ? describe(ref) : null,
    ]);
    const recoveries = service.recoveries + Number(Boolean(service.outage));
    news = { about, status, graphs: list.graphs, graph, outage: null, recoveries, polls: turn };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    news = { outage: error };
  }
  if (turn < finished) return;
  finished = turn;
  Object.assign(service, news);
  announce();
}

/**
 * Return the graph that is now stored as `name`, or undefined.
 * @param {string} name
 */
export async function fetchGraphInfo(name) {
  /** @type {GraphInfo[]} */
  const graphs = (await get("v1/graphs")).graphs;
  return graphs.find((graph) => graph.name === name);
}

/** @param {string} ref */
async function describe(ref) {
  try {
    return { ref, info: await get(pathTo("graphs", ref)) };
  } catch (error) {
    if (error instanceof ApiError && [404, 422].includes(error.problem.status))
      return { ref, error };
    throw error;
  }
}

/** @param {AbortSignal} signal */
export async function keepAsking(signal) {
  watch(
    signal,
    () => address.get("graph"),
    () => refresh(),
  );
  for (let count = 1; !signal.aborted; count++) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (!document.hidden) await refresh(address.view() === "graphs" || count % LIST_EVERY === 0);
  }
}
