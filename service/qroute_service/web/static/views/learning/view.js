/** The two kinds of learning: of a route by classic Q-learning, and of weights from trips. */

import { switcher } from "../../parts/controls.js";
import { fill, h } from "../../parts/dom.js";
import { address } from "../../state/address.js";
import { during } from "../../state/changes.js";
import { classicLesson, MAX_NODES } from "./classic.js";
import { tripsLesson } from "./trips.js";

/** @import { Scene } from "../../workspace.js" */

/**
 * @param {AbortSignal} lifetime
 * @param {Scene} scene
 */
export function learningView(lifetime, scene) {
  const [classic, trips] = [{ classic: "Q-learning" }, { trips: "From trips" }];
  const { node_count, has_positions } = scene.info();
  const lessons =
    node_count <= MAX_NODES && !has_positions ? { ...classic, ...trips } : { ...trips, ...classic };
  const body = h("div");
  during(
    lifetime,
    () => address.oneOf("lesson", Object.keys(lessons)),
    (lesson, signal) => {
      fill(scene.drawer);
      fill(body, (lesson === "classic" ? classicLesson : tripsLesson)(signal, scene));
    },
  );
  return h("div", { class: "stack" }, switcher(lifetime, "What to learn", "lesson", lessons), body);
}
