// Uses what openapi-typescript generated.
import createClient from "openapi-fetch";
import type { components, paths } from "./qroute";

declare const process: { argv: [string, string, string, string] };
const [, , baseUrl, name] = process.argv;
const client = createClient<paths>({ baseUrl });

async function route(start: components["schemas"]["RouteQuery"]["start"]) {
  const { data, error } = await client.POST("/v1/routes", {
    body: { graph: name, start, goal: "c" },
  });
  if (!data || !("cost" in data)) throw new Error(error?.detail);
  return data;
}

async function main() {
  await client.POST("/v1/graphs", {
    body: {
      name,
      directed: true,
      edges: [["a", "b", 10], ["b", "c", 10, "bc"], ["a", "c", "Infinity"]],
      positions: [["a", { x: 0, y: 0 }], ["b", { x: 100, y: 0 }], ["c", { x: 100, y: 100 }]],
      turns: [["a", "b", "c", 4]],
    },
  });
  const [byNode, byPoint] = [await route("a"), await route({ x: 25, y: -3 })];
  const { error } = await client.POST("/v1/routes", {
    body: { graph: name, start: "a", goal: "z", method: { name: "sweep" } },
  });
  const costs: number[] = [byNode.cost, byPoint.cost];
  const snap = byPoint.snaps?.[0]?.distance;
  console.log(JSON.stringify({ nodes: byNode.nodes, costs, snap, error: error?.code }));
}

// @ts-expect-error: a point has two coordinates
() => route({ lat: 1 });

main();
