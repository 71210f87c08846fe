"""Damaged runs, and runs from strangers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import seqrl_cli
from seqrl_cli.commands import app
from seqrl_cli.store.directory import Record
from seqrl_cli.testing import outcome

CONFIG = "{trainer: fit, data.function: runge, model.kind: mlp, model.hidden: [4], train.steps: 20}"
BEST, LAST = "checkpoints/best.safetensors", "checkpoints/last.safetensors"
FILES = ["config.yaml", "run.json", "metrics.jsonl", BEST, LAST]
COMMANDS = [
    "eval run",
    "eval run --checkpoint last",
    "predict run x.csv",
    "plot run --terminal",
    "ls .",
    "compare run other",
    "train fit.yaml --out run",
    "resume run",
    "resume run train.steps=25",
]
DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "foreign": lambda path: shutil.copy(Path("other", *path.parts[1:]), path),
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "seed", "heldout_rmse", "$"]), inner)
    ),
    max_leaves=4,
)
FUZZ = settings(max_examples=40, suppress_health_check=list(HealthCheck))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def run(here):
    Path("fit.yaml").write_text(CONFIG)
    Path("x.csv").write_text("x\n0.5\n")
    seqrl_cli.train("fit.yaml", "other", {"seed": 1})
    return seqrl_cli.train("fit.yaml", "run")


def works_or_is_refused(words):
    """Status 1 would be an exception that nothing expected."""
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert (result.exit_code, result.stderr.count("error: ")) in [(0, 0), (2, 1)], result.stderr
    return result.exit_code == 0


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_spoils_nothing_else(run, name, damage):
    before, path = outcome(run), run.path / name
    content = path.read_bytes()
    DAMAGE[damage](path)
    for command in COMMANDS[:-1]:
        works_or_is_refused(command.split())
    if name != BEST:  # `resume` has rebuilt that one.
        assert works_or_is_refused(COMMANDS[-1].split()) == (name == "metrics.jsonl")
        path.write_bytes(content)
    assert name == "metrics.jsonl" or outcome(run) == before


def test_an_edited_config_and_a_foreign_checkpoint_are_named(run, seqrl):
    DAMAGE["foreign"](run.path / BEST)
    assert "belongs to another run" in seqrl("eval", "run", status=2).stderr
    shutil.copy("run/config.yaml", "kept.yaml")
    DAMAGE["foreign"](run.directory.config)
    assert "seed was 0, and is now 1" in seqrl("resume", "run", status=2).stderr
    shutil.copy("kept.yaml", "run/config.yaml")
    seqrl("resume", "run")
    shutil.copy(run.path / BEST, run.path / LAST)
    assert "does not match" in seqrl("resume", "run", "train.steps=25", status=2).stderr


@FUZZ
@given(key=st.sampled_from(list(Record.model_fields)), value=JSON)
def test_any_value_in_the_record(run, key, value):
    fields = json.loads(Path("other/run.json").read_text()) | {key: value}
    shutil.copytree("other", "odd", dirs_exist_ok=True)
    Path("odd/run.json").write_text(json.dumps(fields))
    for command in "ls .", "compare run odd", "eval odd", "resume odd train.steps=21":
        works_or_is_refused(command.split())


@FUZZ
@given(key=st.sampled_from(["step", "time/elapsed", "train/loss"]), value=JSON)
def test_any_value_in_the_metrics(run, key, value):
    shutil.copytree("other", "odd", dirs_exist_ok=True)
    with Path("odd/metrics.jsonl").open("a") as file:
        print(json.dumps({"step": 20, key: value}), file=file)
    for command in "plot odd --terminal", "resume odd train.steps=21":
        works_or_is_refused(command.split())


@FUZZ
@given(
    key=st.sampled_from(["seed", "name", "train.lr", "model.hidden", "model", "samples", "."]),
    pieces=st.lists(st.sampled_from([*"01-e.,:[]{}()'\" &*!\\", "..", "log(", "1e999"]), max_size=6),
)
def test_any_override_or_range(run, key, pieces):
    from seqrl_cli.sweeps.trials import Plan

    word = f"{key}={''.join(pieces)}"
    Path("odd.yaml").write_text(f"{CONFIG[:-1]}, sweep: {{{word.replace('=', ': ')}}}}}")
    works_or_is_refused(["check", "fit.yaml", word])
    for config, words in ("fit.yaml", [word]), ("odd.yaml", []):
        try:
            assert Plan.read(Path(config), words, None).all_settings()
        except seqrl_cli.InputError as error:
            assert str(error)


def test_one_damaged_trial_spares_the_others(run, seqrl):
    sweep = ["sweep", "fit.yaml", "seed=0..2", "--out", "sweep", "--jobs", "1"]
    first, second, _ = (Path(line[2:]) for line in seqrl(*sweep, "--dry-run").stdout.splitlines())
    (first / "run.json").write_text("{")
    assert seqrl(*sweep, status=1).stderr.count("run.json is damaged") == 1
    (second / "metrics.jsonl").write_text("?\n")
    assert json.loads(seqrl("compare", "sweep", "--json").stdout)[0]["count"] == 2
    assert "score: heldout_rmse; failed: 0; unfinished: 0" in seqrl("compare", "sweep").stdout
    assert "line 1 is damaged" in seqrl("plot", "sweep", "--terminal").stderr


def test_a_model_that_raises_gives_one_message(run, seqrl, monkeypatch):
    monkeypatch.setattr(type(run.model("best")[0]), "evaluate", lambda self, data: 1 / 0)
    assert seqrl("eval", "run", status=1).stderr.startswith("error: ZeroDivisionError")


@posix
def test_a_stranger_can_neither_stall_ls_nor_redirect_a_plot(run, seqrl):
    run.directory.record_file.write_text('{"format": 1, "trainer": "fit"}')
    os.mkfifo("run/.heartbeat")
    assert "interrupted" in seqrl("ls", "run").stdout
    Path("other/plots/report.html").symlink_to(Path("x.csv").absolute())
    seqrl("plot", "other", "--format", "html", "--out", "other/plots")
    assert Path("x.csv").read_text() == "x\n0.5\n"


@pytest.mark.parametrize("name", [".numba_config.yaml", "matplotlibrc"])
def test_library_settings_inside_a_run_are_not_read(run, seqrl, monkeypatch, name):
    for folder in ".", "run/plots":
        Path(folder, name).touch()
    seqrl("ls")
    monkeypatch.chdir("run/plots")
    assert name in seqrl("plot", "..", status=2).stderr


def test_a_flipped_bit_in_the_weights_is_noticed_and_repaired(run, seqrl):
    whole = Path("run", BEST).read_bytes()
    Path("run", BEST).write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "checksum" in seqrl("eval", "run", status=2).stderr
    seqrl("resume", "run")
    assert Path("run", BEST).read_bytes() == whole


def test_workers_import_nothing_from_the_current_folder(run, seqrl, monkeypatch):
    seqrl("sweep", "fit.yaml", "--out", "sweep", "--dry-run")
    Path("sweep/multiprocessing.py").write_text("open('ran', 'w')")
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    script = "import sys; sys.path.remove(''); from seqrl_cli.__main__ import main; main()"
    subprocess.run([sys.executable, "-c", script, "sweep", "."], cwd="sweep", check=True)
    assert not Path("sweep/ran").exists()


@posix
@pytest.mark.parametrize("room", [0, 1000, 2000])
def test_a_real_limit_on_file_size(run, room):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(seqrl_cli.RunFailed, match="too large"):
            seqrl_cli.train("fit.yaml", "full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome(seqrl_cli.train("fit.yaml", "full")) == outcome(run)
