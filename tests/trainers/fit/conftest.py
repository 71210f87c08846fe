import pandas as pd
import pytest

import seqrl_cli


@pytest.fixture
def fit(here):
    """Train on these columns. Settings are written as model__kind."""

    def train(columns, **settings):
        pd.DataFrame(columns).to_csv(path := here / f"{len(list(here.iterdir()))}.csv", index=False)
        config = {key.replace("__", "."): value for key, value in settings.items()}
        return seqrl_cli.train({"trainer": "fit", "data.path": path} | config, path.with_suffix(""))

    return train


def coefficients(run):
    return pd.read_csv(run.path / "coefficients.csv", dtype={"term": str}).set_index("term")


def scores_on(run, columns):
    pd.DataFrame(columns).to_csv("new.csv", index=False)
    return run.evaluate({"data.path": "new.csv"}).scores
