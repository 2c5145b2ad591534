/** Classic Q-learning, step by step. Each picture is a real training of that many steps. */

import { ask } from "../../api/requests.js";
import { field } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { busy, fault, hint, notice, QUEUED } from "../../parts/faces.js";
import { counted, number, spelled } from "../../parts/format.js";
import { latest } from "../../parts/latest.js";
import { address } from "../../state/address.js";
import { watch } from "../../state/changes.js";
import { chosenWeight } from "../routes/journey.js";
import { showPolicy } from "./policy.js";
import { trainingCards } from "./training-cards.js";

/** @import { Training } from "../../api/types.js" */
/** @import { Scene } from "../../workspace.js" */

export const MAX_NODES = 64;
const STEPS = [
  0,
  1,
  2,
  3,
  5,
  7,
  ...[1, 10, 100, 1000].flatMap((scale) =>
    [10, 13, 16, 20, 25, 30, 40, 50, 65, 80].map((n) => n * scale),
  ),
  100_000,
];
const GAMMAS = Array.from({ length: 19 }, (_, at) => (at + 1) / 20);
const FRAME_MS = 220;

/**
 * @param {AbortSignal} signal
 * @param {Scene} scene
 */
export function classicLesson(signal, scene) {
  const { map, info } = scene;
  if (!map || info().node_count > MAX_NODES) {
    return h(
      "div",
      { class: "stack" },
      hint(
        `Q-learning is shown on graphs of up to ${MAX_NODES} nodes, and this one has ${number(info().node_count)}.`,
      ),
      h("a", { class: "button", href: "#graphs" }, "Try the example with eight nodes"),
    );
  }
  const nodes = () => map.outline().nodes;
  const goal = () => {
    const wanted = [
      address.get("goal"),
      address.all("stop").at(-1),
      spelled(info().goal ?? "", info()),
    ];
    return (
      wanted.flatMap((text) => nodes().filter((node) => node.text === text))[0] ??
      nodes()[nodes().length - 1]
    );
  };
  const select = h("select");
  select.onchange = () => address.set({ goal: select.value });
  watch(
    signal,
    () => [map.outline().id, goal().text],
    () => {
      fill(
        select,
        nodes().map(({ text, name }) =>
          h("option", { value: text, selected: text === goal().text }, name ?? text),
        ),
      );
    },
  );
  const gamma = slider(signal, "Gamma", "gamma", GAMMAS, 0.8);
  const steps = slider(signal, "Steps", "steps", STEPS, 30);
  const verdict = h("div", { "aria-live": "polite" });
  const play = h("button", { class: "primary" }, "▶ Play");
  const policy = showPolicy(signal, map);
  let [isPlaying, timer, provenAt] = [false, 0, Infinity];

  /** @param {boolean} plays */
  function setPlaying(plays) {
    clearTimeout(timer);
    [isPlaying, provenAt] = [plays, Infinity];
    play.textContent = plays ? "❚❚ Pause" : "▶ Play";
    verdict.ariaLive = plays ? "off" : "polite";
  }

  /**
   * It plays on a little after the proof, so that the score is seen to level off.
   * @param {Training} training
   */
  function advance(training) {
    if (training.converged) provenAt = Math.min(provenAt, training.steps);
    const next = STEPS.find((count) => count > training.steps);
    if (!next || next > Math.max(8 * provenAt, 100)) return setPlaying(false);
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || address.set({ steps: String(next) }), FRAME_MS);
  }

  const body = () => ({
    graph: scene.ref,
    goal: goal().stop,
    weight: chosenWeight(scene),
    method: { name: "sampling", gamma: gamma.value(), steps: steps.value() },
  });
  const train = latest(signal, async (request) => {
    const asked = body();
    try {
      /** @type {Training} */
      const training = await ask("v1/train", asked, {
        signal: request,
        onQueued: () => fill(verdict, busy(QUEUED)),
      });
      const after = `after ${counted(training.steps, "step")}.`;
      fill(
        verdict,
        training.converged
          ? notice("good", "Proven optimal", after, " Every arrow lies on a shortest route.")
          : notice("warn", "Not proven", after, " Some node does not know its best move yet."),
      );
      replaceCards(scene.drawer, trainingCards(training, nodes()));
      policy(training, asked.goal);
      if (isPlaying) advance(training);
    } catch (error) {
      if (request.aborted) return;
      setPlaying(false);
      fill(verdict, fault(error));
    }
  });
  watch(signal, () => [body(), scene.version()], train);
  play.onclick = () => {
    setPlaying(!isPlaying);
    if (isPlaying && steps.value()) address.set({ steps: "0" });
    else if (isPlaying) train();
  };

  return h(
    "div",
    { class: "stack" },
    hint(
      "Each step tries one edge at random, and passes back the reward that lies beyond it, less a discount. An arrow is the best move that a node knows.",
    ),
    field("Goal", select),
    gamma.element,
    steps.element,
    play,
    verdict,
  );
}

/**
 * A wide matrix stays scrolled to the columns that are being watched.
 * @param {HTMLElement} drawer
 * @param {HTMLElement[]} cards
 */
function replaceCards(drawer, cards) {
  const scrollers = () => [...drawer.querySelectorAll(".scroller")];
  const offsets = scrollers().map((each) => each.scrollLeft);
  fill(drawer, cards);
  for (const [at, each] of scrollers().entries()) each.scrollLeft = offsets[at] ?? 0;
}

/**
 * A slider over some values, which keeps its choice in the address.
 * @param {AbortSignal} signal
 * @param {string} label
 * @param {string} key
 * @param {number[]} values
 * @param {number} usual
 */
function slider(signal, label, key, values, usual) {
  const value = () => values.find((each) => String(each) === address.get(key)) ?? usual;
  const input = h("input", { type: "range", max: values.length - 1, "aria-label": label });
  input.oninput = () => address.set({ [key]: String(values[input.valueAsNumber]) });
  const shown = h("b");
  watch(signal, value, (now) => {
    input.valueAsNumber = values.indexOf(now);
    input.ariaValueText = shown.textContent = number(now);
  });
  return {
    value,
    element: h("div", { class: "field" }, h("span", { class: "row spread" }, label, shown), input),
  };
}
