from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqrl_cli import InputError
from seqrl_cli.config.document import _parse
from seqrl_cli.config.writing import to_yaml
from seqrl_cli.runner.plugins import load_settings, settings_from

HEAD = "trainer: dqn\nenv: {id: CartPole-v1}\n"
BASE = {"trainer": "dqn", "env": {"id": "CartPole-v1"}}


def read(folder, text, *overrides, encoding="utf-8"):
    (folder / "c.yaml").write_bytes(text.encode(encoding))
    return load_settings(folder / "c.yaml", overrides)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("train.lr", "1e-3", 0.001),
        ("train.steps", "1e5", 100_000),
        ("train.steps", "100_000", 100_000),
        ("seed", "007", 7),
        ("name", "no", "no"),
        ("name", "on", "on"),
        ("name", "007", "007"),
        ("name", "695e0514", "695e0514"),
        ("name", "lr=0.1", "lr=0.1"),
        ("train.double", "no", False),
        ("train.clip", "null", None),
        ("train.optimizer", "SGD", "sgd"),
        ("model.hidden", "[1e2, 8]", [100, 8]),
        ("env.kwargs", "{a: no, b: 1e-3, c: '1', d: 010}", {"a": "no", "b": 1e-3, "c": "1", "d": 10}),
    ],
)
def test_a_value_is_read_by_its_fields_type(tmp_path, key, text, value):
    for settings in read(tmp_path, f"{HEAD}{key}: {text}"), read(tmp_path, HEAD, f"{key}={text}"):
        found = dict(settings.leaves())[key]
        assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize("text", ["[red]", "a: b #c", "{", "it's"])
def test_an_override_that_only_looks_like_yaml_stays_text(tmp_path, text):
    assert read(tmp_path, HEAD, f"name={text}").name == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    text = f"{HEAD}name: café\n".replace("\n", "\r\n")
    assert read(tmp_path, text, encoding=encoding).name == "café"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train:\n  setps: 5", r"line 4: train.setps .* did you mean train.steps\?"),
        ("lr: 0.1", r"line 3: .* did you mean train.lr\?"),
        ("seed: 1\nseed: 2", "line 4: seed is set twice; see .*line 3"),
        ("train: {lr: 1}\ntrain.lr: 2", "line 4: train.lr is set twice"),
        ("train:\n\tlr: 1", "line 4: .*tab"),
        ("train:\n  steps: 1.5", "line 4: train.steps should be a whole number, not '1.5'"),
        ("train:\n  gamma: 2", "line 4: train.gamma is 2.0: should be less than or equal to 1"),
        ("train:\n  lr: 1e999", "line 4: train.lr .*finite"),
        ("train: 5", "line 3: train should be a block"),
        ("model:\n  hidden:\n  - 3\n  - x", "line 6: model.hidden should be a whole number"),
        ("name: !!python/object/apply:os.getcwd []", "line 3: remove the tag"),
        ("name: &a [*a]", "contains itself"),
    ],
)
def test_a_mistake_gets_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, HEAD + text)


def test_an_alias_bomb_is_refused_with_its_size(tmp_path):
    levels = [f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]" for i in range(9)]
    with pytest.raises(InputError, match="expands to 1,234,567,901 values"):
        read(tmp_path, "\n".join(["a0: &a0 x", *levels]))


def test_a_missing_key_is_named(tmp_path):
    with pytest.raises(InputError, match=r"env\.id is required"):
        read(tmp_path, "trainer: dqn")


plain_data = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**18), 10**18) | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.text(max_size=30) | st.sampled_from(["null", "1e3", "~"]), plain_data)
def test_written_settings_read_back_the_same(name, value):
    settings = load_settings(BASE, {"name": name, "env.kwargs": {"v": value}})
    assert (settings.name, settings.env.kwargs) == (name, {"v": value})
    assert settings_from(_parse(to_yaml(settings), "written", Path())) == settings


@given(
    st.sampled_from(["seed", "train.lr", "model.hidden", "env.kwargs.a", "train", "env.id.x", "."]),
    st.text("[]{}:,&*!'\"\\ -.1e9_=#a\n", max_size=12),
)
def test_any_override_is_read_or_refused(key, text):
    try:
        assert load_settings(BASE, [f"{key}={text}"]).trainer == "dqn"
    except InputError as error:
        assert "override" in str(error)
