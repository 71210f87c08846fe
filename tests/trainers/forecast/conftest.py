import pytest

import seqrl_cli

QUICK = {"train.steps": 20, "model.hidden": [8], "threads": 1}


@pytest.fixture
def train(here):
    def train_on(frame, overrides=QUICK, **data):
        frame.to_csv(path := here / f"{len(list(here.iterdir()))}.csv", index=False)
        config = {"trainer": "forecast", "data": {"path": path, "target": "y", **data}}
        return seqrl_cli.train(config, path.with_suffix(""), overrides)

    return train_on
