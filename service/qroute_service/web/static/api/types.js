/**
 * What the page reads of the API's documents. `/openapi.json` has them whole.
 *
 * @typedef {number | string | {integer: string} | (number | {integer: string})[]} Label
 * @typedef {{lat: number, lon: number} | {x: number, y: number}} Point
 * @typedef {[number, number]} Position
 * @typedef {{stop: Label | Point, text: string, name: string | null, position: Position | null}} Place
 * @typedef {{option: string, choices: (string | boolean)[]}} Question
 * @typedef {{code: string, title: string, detail: string, status: number, question?: Question}} Problem
 *
 * @typedef {object} About
 * @property {string} version
 * @property {boolean} embedded
 * @property {{url: string, credit: string} | null} base_map
 *
 * @typedef {object} GraphInfo
 * @property {string} hash
 * @property {string | null} name
 * @property {Label | null} goal
 * @property {number} node_count
 * @property {number} edge_count
 * @property {boolean} directed
 * @property {string[]} label_kinds
 * @property {number} closed_edges
 * @property {number} closed_nodes
 * @property {string[]} weight_names
 * @property {boolean} prepared
 * @property {boolean} has_positions
 * @property {number} trips
 *
 * @typedef {object} Outline
 * @property {string} id
 * @property {"globe" | "plane" | "grid" | "layout"} kind
 * @property {[number, number, number, number]} square
 * @property {[number, number, number, number]} bounds
 * @property {number} max_zoom
 * @property {number} spacing
 * @property {string[]} weight_names
 * @property {Place[]} nodes
 * @property {{position: Position, weights: Record<string, (number | null)[]>}[]} lines
 *
 * @typedef {{level: number, one_way: boolean, segments: number[]}} Strokes
 * @typedef {{name: string, segment: number[]}} StreetLabel
 * @typedef {{size: number, cell: number, strokes: Strokes[], marks: number[], streets: StreetLabel[]}} Tile
 *
 * @typedef {object} NearbyEdge
 * @property {unknown[]} edges
 * @property {[string, string]} ends
 * @property {boolean} is_one_way
 * @property {string | null} street
 * @property {Position[]} line
 *
 * @typedef {{node: Place, edge: NearbyEdge | null}} Nearby
 *
 * @typedef {Record<string, number | null>} Totals
 * @typedef {object} Route
 * @property {Label[]} nodes
 * @property {number} cost
 * @property {Totals} totals
 * @property {{name: string | null, totals: Totals}[]} [streets]
 *
 * @typedef {object} Closure
 * @property {[Label, Label] | null} edge
 * @property {Label | null} edge_id
 * @property {[Label, Label] | Label | Point | null} reference
 * @property {Label | null} node
 * @property {string[]} reasons
 * @property {string | null} name
 * @property {Position | null} position
 *
 * @typedef {object} Training
 * @property {boolean} converged
 * @property {string | null} reason
 * @property {number} steps
 * @property {number[]} scores
 * @property {number[]} score_steps
 * @property {Label[]} nodes
 * @property {number[][]} q_matrix
 * @property {number[][]} reward_matrix
 *
 * @typedef {{trips: number, error_before: number, error_after: number}} Stretch
 * @typedef {object} TripReport
 * @property {number} used
 * @property {number} already_learned
 * @property {{line: number, reason: string}[]} rejected
 * @property {{line: number, reason: string}[]} skipped_fixes
 * @property {number | null} error_before
 * @property {number | null} error_after
 * @property {Stretch[]} stretches
 * @property {string[]} notes
 *
 * @typedef {object} Job
 * @property {string} id
 * @property {string} kind
 * @property {string} caller
 * @property {string} priority
 * @property {string} status
 * @property {{done: number, total: number}} progress
 * @property {number} waited
 * @property {number} ran
 *
 * @typedef {object} Status
 * @property {{host: string, pid: number, job: string | null, cache_bytes: number}[]} workers
 * @property {number} waiting
 * @property {number} running
 * @property {number} oldest_wait
 * @property {boolean} suspended
 * @property {{name: string, waiting: number, running: number, oldest_wait: number}[]} callers
 * @property {{job: string, at: string, code: string, message: string}[]} failures
 * @property {number} cache_bytes
 * @property {number} cache_budget
 * @property {Record<string, number>} stored_bytes
 * @property {Record<string, number>} counters
 * @property {Record<string, number>} jobs
 * @property {string[]} warnings
 */

export {};
