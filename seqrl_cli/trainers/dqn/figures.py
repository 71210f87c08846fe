"""Does the network's Q mean what it should?"""

import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.control.evaluation import Trajectory, discounted_returns
from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.plots.style import BLUE, GREY, RED, panels, styled

UNSEEN_SHARE = 0.05


@styled
def q_against_return(played: list[Trajectory], values: list[Floats], gamma: float) -> Figure:
    """Q counts the rewards beyond a time limit, which no episode shows; such states are marked."""
    predicted = np.concatenate(values)
    obtained = np.concatenate([discounted_returns(episode.rewards, gamma) for episode in played])
    unseen = np.concatenate([gamma ** np.arange(len(e.rewards), 0, -1) * (not e.terminated) for e in played])
    figure, (axes,) = panels()
    kinds = [
        (unseen > UNSEEN_SHARE, "states whose return a time limit cut short", RED),
        (unseen <= UNSEEN_SHARE, "states whose whole return was seen", BLUE),
    ]
    for chosen, label, colour in kinds:
        if chosen.any():
            points = obtained[chosen], predicted[chosen]
            axes.plot(*points, ".", markersize=3, color=colour, label=label, rasterized=True)
    ends = [min(obtained.min(), predicted.min()), max(obtained.max(), predicted.max())]
    axes.plot(ends, ends, "--", color=GREY, linewidth=1, label="Q = return")
    axes.set(
        xlabel="discounted return obtained",
        ylabel="predicted Q of the greedy action",
        title=f"Every state of {len(played)} test episodes",
    )
    axes.legend(markerscale=3)
    return figure
