/** Keeps the answer to the request in the address, as that or the graph changes. */

import { ApiError, ask, GEOJSON } from "../../api/requests.js";
import { busy, fault, QUEUED } from "../../parts/faces.js";
import { latest } from "../../parts/latest.js";
import { address } from "../../state/address.js";
import { announce, watch } from "../../state/changes.js";

/** @import { Label, Position, Totals } from "../../api/types.js" */
/** @import { Scene } from "../../workspace.js" */
/** @import { Stops } from "./stops.js" */

/** Alternatives on a map are of use only if they differ. */
const MAX_OVERLAP = 0.7;
const SLOW_MS = 300;

/**
 * @typedef {{path: string, body: Record<string, unknown>}} Request
 * @typedef {{cost: number, totals: Totals, lines: Position[][]}} Way
 *
 * @typedef {object} Journey
 * @property {number} turn Counts its changes.
 * @property {Request} [request]
 * @property {string} weight That of its costs. A request leaves out the default, which can change.
 * @property {Way[]} ways
 * @property {Way} [before] What the same request gave before the graph changed.
 * @property {number} [reached] How many nodes are within the budget.
 * @property {HTMLElement | null} [face] Why there is no answer.
 */

/** @param {Scene} scene */
export function chosenWeight(scene) {
  return address.oneOf("weight", scene.info().weight_names);
}

/**
 * @param {AbortSignal} lifetime
 * @param {Scene} scene
 * @param {Stops} stops
 * @returns {() => Journey}
 */
export function followJourney(lifetime, scene, stops) {
  /** @type {Journey} */
  let journey = { turn: 0, weight: chosenWeight(scene), ways: [] };
  /** @param {Partial<Journey>} next */
  const show = (next) => {
    journey = { weight: chosenWeight(scene), ways: [], ...next, turn: journey.turn + 1 };
    announce();
  };

  const update = latest(lifetime, async (signal) => {
    const [last, weight] = [journey, chosenWeight(scene)];
    const slow = setTimeout(() => show({ ...journey, face: busy("Searching…") }), SLOW_MS);
    const options = { signal, onQueued: () => show({ ...journey, face: busy(QUEUED) }) };
    let request;
    try {
      request = await requestFor(scene, stops, signal);
      if (!request) show({});
      else if (request.path === "within") {
        show({
          request,
          weight,
          reached: (await ask("v1/map/within/0/-9/-9", request.body, options)).nodes,
        });
      } else {
        const ways = await waysFor(scene, request, options);
        show({ request, weight, ways, before: before(last, request, weight, ways) });
      }
    } catch (error) {
      if (signal.aborted) return;
      const isCutOff = error instanceof ApiError && error.problem.code === "no_route";
      const was = request && isCutOff ? before(last, request, weight, []) : undefined;
      show({ request, weight, face: fault(error), before: was });
    } finally {
      clearTimeout(slow);
    }
  });
  const read = () => [
    stops.used(),
    stops.mode(),
    address.get("budget"),
    chosenWeight(scene),
    scene.version(),
  ];
  watch(lifetime, read, update);
  return () => journey;
}

/**
 * @param {Journey} last
 * @param {Request} request
 * @param {string} weight
 * @param {Way[]} ways
 */
function before(last, request, weight, [way]) {
  const isSame = last.weight === weight && JSON.stringify(last.request) === JSON.stringify(request);
  if (!isSame) return undefined;
  const older = last.ways[0]?.cost === way?.cost ? last.before : (last.ways[0] ?? last.before);
  return older?.cost === way?.cost ? undefined : older;
}

/**
 * Nothing while a part of it is still to be chosen.
 * @param {Scene} scene
 * @param {Stops} stops
 * @param {AbortSignal} signal
 * @returns {Promise<Request | undefined>}
 */
async function requestFor(scene, stops, signal) {
  const [used, mode, weight] = [stops.used(), stops.mode(), chosenWeight(scene)];
  const places = await Promise.all(
    used.map(({ text }) => (text ? stops.meaning(text, signal) : null)),
  );
  const [start, ...rest] = places.map((place) => place?.stop);
  const [goal, via] = [rest.pop(), rest.filter((stop) => stop !== undefined)];
  const shared = {
    graph: scene.ref,
    start,
    ...(weight !== scene.info().weight_names[0] && { weight }),
  };
  const budget = Number.parseFloat(address.get("budget") ?? "");

  if (start === undefined) return undefined;
  if (mode === "within")
    return Number.isFinite(budget) ? { path: "within", body: { ...shared, budget } } : undefined;
  if (goal === undefined) return undefined;
  if (mode === "route")
    return { path: "routes", body: { ...shared, ...(via.length > 0 && { via }), goal } };
  const isAbstract = scene.map?.outline().nodes.length;
  return {
    path: "alternatives",
    body: { ...shared, goal, k: 3, ...(!isAbstract && { max_overlap: MAX_OVERLAP }) },
  };
}

/**
 * @param {Scene} scene
 * @param {Request} request
 * @param {import("../../api/requests.js").Options} options
 * @returns {Promise<Way[]>}
 */
async function waysFor(scene, { path, body }, options) {
  const accept = scene.info().has_positions ? `${GEOJSON}, application/json;q=0.5` : undefined;
  const answer = await ask(`v1/${path}`, body, { ...options, accept });
  const outline = scene.map?.outline();
  const positions = new Map(
    outline?.nodes.map(({ stop, position }) => [JSON.stringify(stop), position]),
  );
  /** @param {Label} node */
  const position = (node) =>
    outline?.kind === "grid" ? node : positions.get(JSON.stringify(node));

  /** @type {any[]} Features, or routes. */
  const items = answer.features ?? answer.routes ?? [answer];
  return items.map(({ geometry, properties, ...route }) => {
    const { cost, totals } = properties ?? route;
    const lines =
      geometry?.type === "MultiLineString"
        ? geometry.coordinates
        : [geometry?.coordinates ?? route.nodes?.map(position).filter(Boolean) ?? []];
    return { cost, totals, lines };
  });
}
