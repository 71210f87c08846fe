import numpy as np
import pytest

import seqrl_cli
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Evaluation

TRAINER = {
    "step": 0,
    "__init__": lambda self, settings: setattr(self, "settings", settings),
    "advance": lambda self, until: setattr(self, "step", until),
    "metrics": lambda self: {"train/loss": 1.0},
    "validate": lambda self: None,
    "state": lambda self: {"model": {}},
    "restore": lambda self, state: None,
}
MODEL = {
    "__init__": lambda self, settings, state: None,
    "evaluate": lambda self: Evaluation({"mse": 1.0}, {}),
    "predict": lambda self, source: [],
    "figures": lambda self: {},
}


@pytest.mark.parametrize(
    ("name", "broken", "message"),
    [
        ("restore", None, "Mine has no restore"),
        ("metrics", lambda self: {"loss": np.zeros(2)}, r"metrics\(\) must hold plain numbers"),
        ("validate", lambda self: 0.5, r"validate\(\) must return None, or a Validation"),
        ("state", lambda self: {"weights": 1}, 'another under "model"'),
        (
            "state",
            lambda self: {"model": {"rng": np.random.default_rng()}},
            r"\['model'\]\['rng'\] is a Generator",
        ),
        ("state", lambda self: {"model": {(0, 1): 0.5}}, r"has the key \(0, 1\)"),
        ("evaluate", lambda self: {"mse": 1}, r"evaluate\(\) must return an Evaluation"),
    ],
)
def test_a_plug_in_is_told_which_part_of_the_contract_it_breaks(here, monkeypatch, name, broken, message):
    changed = [members | {name: broken} if name in members else members for members in (TRAINER, MODEL)]
    classes = [
        type("Mine", (), {key: f for key, f in members.items() if f is not None}) for members in changed
    ]
    monkeypatch.setitem(seqrl_cli.runner.plugins._registered, "mine", seqrl_cli.Plugin(Settings, *classes))
    with pytest.raises(seqrl_cli.InputError, match=message):
        seqrl_cli.train({"trainer": "mine", "train.steps": 3})
