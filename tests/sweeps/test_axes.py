import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqrl_cli import InputError
from seqrl_cli.sweeps.trials import Plan


def values(key, *words, samples=None):
    return [
        dict(settings.leaves())[key]
        for settings in Plan.read("tiny.yaml", list(words), samples).all_settings()
    ]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("seed=0..2,7", [0, 1, 2, 7]),
        ("seed=10..30:10", [10, 20, 30]),
        ("train.lr=1e-3,3e-3", [0.001, 0.003]),
        ("model.hidden=[64],[64,64],[]", [[64], [64, 64], []]),
        ("name='a,b',it's,../up,007", ["a,b", "it's", "../up", "007"]),
    ],
)
def test_lists_and_ranges(here, word, expected):
    assert values(word.partition("=")[0], word) == expected


def test_the_sweep_block_is_a_grid_that_the_command_line_overrides(here):
    with (here / "tiny.yaml").open("a") as file:
        file.write("sweep:\n  seed: 0..1\n  model.hidden: [[1], [2, 2]]\n  train: {lr: [1e-3]}\n")
    assert values("model.hidden") == [[1], [2, 2]] * 2
    assert values("seed", "seed=5") == [5, 5]


def test_random_draws_are_in_range_and_more_keep_the_earlier(here):
    rates = values("train.lr", "train.lr=log(1e-6,1)", samples=200)
    assert rates[:10] == values("train.lr", "train.lr=log(1e-6, 1)")
    assert 80 < sum(1e-6 <= rate < 1e-3 for rate in rates) < 120
    assert set(values("train.n_step", "train.n_step=uniform(1,3)", samples=30)) == {1, 2, 3}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["seed=0..1e15"], "1,000,000,000,000,001 values"),
        (["seed=0..999", "train.warmup=0..999"], "1,000,000 trials"),
        (["train.lr=0.1..0.5"], "uniform"),
        (["train.lr=log(0,1)"], "0 < low < high"),
    ],
)
def test_a_bad_axis_gets_the_way_out(here, words, message):
    with pytest.raises(InputError, match=message):
        Plan.read("tiny.yaml", words, None).all_settings()


@given(st.lists(st.sampled_from([*"012.,:-e[]()'", "..", "log(", "uniform("]), max_size=6))
def test_any_axis_is_read_or_refused(parts):
    try:
        assert Plan.read(
            {"trainer": "dqn", "env.id": "x"}, [f"train.warmup={''.join(parts)}"], 1
        ).all_settings()
    except InputError as error:
        assert "train.warmup" in str(error)
