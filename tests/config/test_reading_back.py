"""Whatever config is written must read back."""

import random
from contextlib import suppress

import pytest

from seqrl_cli import InputError, check, load, train
from seqrl_cli.config.document import overridden, read_config, read_overrides
from seqrl_cli.config.reading import all_fields
from seqrl_cli.config.settings import Section
from seqrl_cli.config.writing import to_yaml
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.settings import EnvSettings
from seqrl_cli.runner.examples import FOLDER, example_names
from seqrl_cli.runner.plugins import load_settings, settings_from

AWKWARD = [
    *["0", "1", "2", "-1", "0.5", "1e-320", "1e12", "1e29", "1e300", "-0.0", ".inf", "null", "true", ""],
    *["'null'", "'1e3'", "'yEs'", "'auto'", "''", "' a'", "a: b", "#", "~", "<<", "="],
    *["é\x85\x1b", "caf\udce9"],
    *["[]", "[1]", "[0.5, 0.5]", "[0.9, 0.1]", "[a, a]", "['1', '']", "[[1, 2]]", "[[0, 1], [0, 1]]"],
    *["{}", "{a.b: '1', '': [null, 1e3]}", "[{a: {}}]"],
]


def one_example_of_each_trainer():
    configs = [FOLDER / f"{name}.yaml" for name in example_names()]
    return {load_settings(config).trainer: config for config in configs}


def read_back(settings, folder):
    (folder / "config.yaml").write_bytes(to_yaml(settings).encode())
    return load_settings(folder / "config.yaml")


@pytest.mark.parametrize("config", one_example_of_each_trainer().values(), ids=lambda config: config.stem)
def test_any_accepted_value_of_any_setting_reads_back(config, tmp_path):
    base = load_settings(config)
    keys = [key for key, _ in all_fields(type(base)) if key != "trainer"]
    rng = random.Random(0)
    for _ in range(4):
        document = read_config(config)
        for key in rng.sample(keys, len(keys)):
            for text in rng.sample(AWKWARD, len(AWKWARD)):
                with suppress(InputError):
                    changed = overridden(document, read_overrides([f"{key}={text}"]))
                    settings = settings_from(changed)
                    document = changed
                    break
        assert settings != base
        assert read_back(settings, tmp_path) == settings


def test_text_that_looks_like_a_switch_stays_text():
    class Either(Section):
        value: str | bool

    assert to_yaml(Either(value="yEs")) == 'value: "yEs"\n'


def test_a_worked_out_value_that_would_not_read_back_is_refused():
    settings = load_settings({"trainer": "dqn", "env.id": "CartPole-v1"})
    with pytest.raises(InputError, match=r"env\.max_steps is -1"):
        to_yaml(settings.fill({"env.max_steps": -1}))
    with pytest.raises(InputError, match="a config may have 1,000,000"):
        to_yaml(settings.replace({"env.kwargs": {"map": "x" * 1_000_000}}))


def test_quantiles_that_are_all_the_same_are_refused():
    with pytest.raises(InputError, match=r"model\.quantiles .* two different levels"):
        check(FOLDER / "sine.yaml", ["model.quantiles=[0.5,0.5]"])


def test_an_environment_with_its_limit_taken_away_gets_ours(here):
    train("tiny.yaml", "run", ["env.kwargs.max_episode_steps=-1"])
    assert load("run").config.env.max_steps == 1000
    env = make_env(EnvSettings(id="MountainCar-v0", kwargs={"max_episode_steps": -1}))
    env.reset(seed=0)
    truncated = [env.step(1)[3] for _ in range(1000)]
    assert truncated.index(True) == 999
