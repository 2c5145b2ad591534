"""Draws how a table was learned: the score curve, and the Q matrix of a small graph."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qroute import InvalidRequest, Training
from qroute_service.pictures.text import caption

MAX_DRAWN_NODES = 100
MAX_NUMBERED_NODES = 16


def draw_training(training: Training) -> Figure:
    """Raises `InvalidRequest` if there is neither a curve nor a small matrix to draw."""
    panels = [_draw_scores] if training.method == "sampling" else []
    if training.nodes is not None and len(training.nodes) <= MAX_DRAWN_NODES:
        panels.append(_draw_matrix)
    if not panels:
        raise InvalidRequest(
            "there is nothing to draw: only --method sampling has a score curve, and the Q matrix "
            f"is drawn for up to {MAX_DRAWN_NODES} nodes"
        )
    figure = Figure(figsize=(6 * len(panels), 5), layout="constrained")
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(axes, training)
    outcome = "proven optimal" if training.converged else "not proven"
    figure.suptitle(f"Goal {caption(training.goal)}: {outcome} after {training.steps:,} steps")
    return figure


def _draw_scores(axes: Axes, training: Training) -> None:
    axes.plot(training.score_steps, training.scores)
    axes.set(title="Score", xlabel="step", ylabel="100 · sum(Q) / max(Q)")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_matrix(axes: Axes, training: Training) -> None:
    is_reward = training.method == "sampling"
    q = training.q_matrix(normalized=is_reward)
    entries = np.where(q > 0 if is_reward else np.isfinite(q), q, np.nan)
    image = axes.imshow(entries, cmap="viridis" if is_reward else "viridis_r")
    title = "Q, scaled to 100" if is_reward else "Q, as cost to the goal"
    axes.set(title=title, xlabel="next node", ylabel="node")
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    assert training.nodes is not None
    if len(q) > MAX_NUMBERED_NODES:
        axes.set(xticks=[], yticks=[])
        return
    names = [caption(node) for node in training.nodes]
    axes.set_xticks(range(len(q)), names, rotation=90 if max(map(len, names)) > 3 else 0)
    axes.set_yticks(range(len(q)), names)
    for row, column in np.argwhere(np.isfinite(entries)):
        is_light = image.to_rgba(q[row, column])[1] > 0.55
        colour = "black" if is_light else "white"
        text = f"{q[row, column]:.3g}"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
