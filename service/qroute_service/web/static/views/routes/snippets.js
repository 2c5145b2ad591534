/** A request as a program would make it. */

import { storedToken } from "../../api/token.js";
import { service } from "../../state/service.js";

/** @import { Request } from "./journey.js" */

/** @param {Request} request */
const url = ({ path }) => new URL(`v1/${path}`, location.href).href;

/** @param {string} text */
const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * The token is left to the environment.
 * @param {Request} request
 */
export function asCurl(request) {
  const token = storedToken() ? ['-H "Authorization: Bearer $QROUTE_TOKEN"'] : [];
  return [
    `curl ${forShell(url(request))}`,
    ...token,
    `--json ${forShell(JSON.stringify(request.body))}`,
  ].join(" \\\n  ");
}

/**
 * By the library; or by HTTP if the gateway is embedded, since no `Client` can then reach it.
 * @param {Request} request
 */
export function asPython(request) {
  if (service.about?.embedded) return overHttp(request);
  const { graph, start, goal, budget, via, ...options } = request.body;
  const method = request.path === "routes" ? "solve" : request.path;
  const given = [
    ...[graph, start, goal ?? budget].map(literal),
    ...(Array.isArray(via) ? [`via=[${via.map(literal).join(", ")}]`] : []),
    ...Object.entries(options).map(([name, value]) => `${name}=${literal(value)}`),
  ];
  const hasPoint = [start, goal, via].flat().some(isPoint);
  return `from qroute import Client${hasPoint ? ", Point" : ""}

with Client() as client:  # at QROUTE_REDIS_URL
    answer = client.${method}(
${given.map((argument) => `        ${argument},\n`).join("")}    )
print(answer)`;
}

/** @param {Request} request */
function overHttp(request) {
  const token = storedToken()
    ? `\nrequest.add_header("Authorization", "Bearer " + os.environ["QROUTE_TOKEN"])`
    : "";
  const fields = Object.entries(request.body).map(
    ([name, value]) => `    "${name}": ${JSON.stringify(value)},\n`,
  );
  return `import json${token && ", os"}
from urllib.request import Request, urlopen

body = {
${fields.join("")}}
request = Request(${JSON.stringify(url(request))}, json.dumps(body).encode())
request.add_header("Content-Type", "application/json")${token}
answer = json.load(urlopen(request))
print(answer)`;
}

/** @param {unknown} value */
function isPoint(value) {
  return typeof value === "object" && value !== null && ("lat" in value || "x" in value);
}

/**
 * A label, a point or a number in Python.
 * @param {any} value
 * @returns {string}
 */
function literal(value) {
  if (Array.isArray(value))
    return `(${value.map(literal).join(", ")}${value.length === 1 ? "," : ""})`;
  if (isPoint(value))
    return `Point(${Object.entries(value)
      .map((pair) => pair.join("="))
      .join(", ")})`;
  return value.integer ?? JSON.stringify(value);
}
