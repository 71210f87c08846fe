"""Do an agent's values mean what they should?"""

import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.control.evaluation import Trajectory
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, GREEN, GREY, panels, styled
from seqrl_cli.rl.validation import Values, obtained_returns

UNSEEN_SHARE = 0.05


@styled
def value_against_return(played: list[Trajectory], values: Values, gamma: float, remembers: bool) -> Figure:
    predicted = np.concatenate([values(np.stack(episode.observations)) for episode in played])
    obtained = np.concatenate([obtained_returns(episode, values, gamma, remembers) for episode in played])
    unseen = np.concatenate([_share_beyond_the_limit(episode, gamma) for episode in played])
    figure, (axes,) = panels()
    kinds = [
        (unseen > UNSEEN_SHARE, "return completed by the value at the time limit", GREEN),
        (unseen <= UNSEEN_SHARE, "whole return seen", BLUE),
    ]
    for chosen, label, colour in kinds:
        if chosen.any():
            points = obtained[chosen], predicted[chosen]
            axes.plot(*points, ".", markersize=3, color=colour, label=label, rasterized=True)
    ends = [min(obtained.min(), predicted.min()), max(obtained.max(), predicted.max())]
    axes.plot(ends, ends, "--", color=GREY, linewidth=1, label="prediction = return")
    axes.set(
        xlabel="discounted return obtained",
        ylabel="predicted value",
        title=f"Every state of {len(played)} test episodes",
    )
    axes.legend(markerscale=3)
    return figure


def _share_beyond_the_limit(episode: Trajectory, gamma: float) -> Array:
    steps_left = np.arange(len(episode.rewards), 0, -1)
    return np.zeros(len(steps_left)) if episode.terminated else gamma**steps_left
