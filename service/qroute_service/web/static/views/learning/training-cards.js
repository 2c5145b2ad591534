/** A training's reward matrix, its Q matrix and its score curve. */

import { chart } from "../../parts/chart.js";
import { h } from "../../parts/dom.js";
import { counted, number } from "../../parts/format.js";
import { bestAction } from "./policy.js";

/** @import { Place, Training } from "../../api/types.js" */

/**
 * @param {Training} training
 * @param {Place[]} places
 */
export function trainingCards(
  { nodes, reward_matrix, q_matrix, scores, score_steps, steps },
  places,
) {
  const names = new Map(places.map(({ stop, name, text }) => [JSON.stringify(stop), name ?? text]));
  const labels = nodes.map((node) => names.get(JSON.stringify(node)) ?? "");
  const points = [[0, 0], ...score_steps.map((step, at) => [step, scores[at]])];
  const score = `The score is ${number(scores.at(-1) ?? 0)} after ${counted(steps, "step")}`;

  /**
   * @param {string} title
   * @param {number[][]} rows
   */
  function matrix(title, rows, marksBest = false) {
    const body = rows.map((row, state) => {
      const best = marksBest ? bestAction(row) : -1;
      const cells = row.map((value, action) => {
        if (reward_matrix[state][action] < 0) return h("td", { class: "none" }, "·");
        const cell = h(
          "td",
          { class: action === best && "best" },
          value > 0 && value < 0.5 ? "<1" : Math.round(value),
        );
        cell.style.setProperty("--heat", String(value / 100));
        return cell;
      });
      return h("tr", {}, h("th", { scope: "row", title: labels[state] }, labels[state]), cells);
    });
    const head = h(
      "tr",
      {},
      h("td"),
      labels.map((label) => h("th", { scope: "col", title: label }, h("span", {}, label))),
    );
    const grid = h(
      "table",
      {
        class: labels.some((label) => label.length > 3) ? "matrix named" : "matrix",
        "aria-label": title,
      },
      h("thead", {}, head),
      h("tbody", {}, body),
    );
    return h("div", { class: "scroller", tabindex: 0, "data-key": title }, grid);
  }

  return [
    card("Rewards", "From a row to a column. A dot is no edge.", matrix("Rewards", reward_matrix)),
    card("Q", "Learned so far, of 100. A row's best is boxed.", matrix("Q", q_matrix, true)),
    card(
      "Score",
      "The sum of Q. It levels off as learning ends.",
      chart(score, "steps", [{ name: "Score", points }]),
    ),
  ];
}

/**
 * @param {string} title
 * @param {string} caption
 * @param {HTMLElement} body
 */
function card(title, caption, body) {
  return h("section", {}, h("h2", {}, title), h("p", { class: "quiet" }, caption), body);
}
