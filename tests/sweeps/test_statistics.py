import numpy as np
import pytest
from scipy import stats

from seqrl_cli.sweeps.statistics import bootstrap_interval, chance_of_beating, interquartile_mean


@pytest.mark.parametrize("count", [7, 10, 41])
def test_statistics_match_scipy(count):
    rng = np.random.default_rng(count)
    scores, rival = rng.gamma(2, 2, count).round(), rng.gamma(2, 2, 9).round()
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25))
    assert chance_of_beating(scores, rival) == stats.mannwhitneyu(scores, rival).statistic / (9 * count)
    expected = stats.bootstrap([scores], np.mean, method="percentile", rng=rng).confidence_interval
    assert bootstrap_interval(scores) == pytest.approx(expected, abs=0.08 * scores.std())
