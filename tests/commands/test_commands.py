import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml

from seqrl_cli import __version__
from seqrl_cli.runner.examples import example_names
from seqrl_cli.runner.plugins import load_settings

SEQRL = [sys.executable, "-m", "seqrl_cli"]
OWN_ENV = """
import gymnasium
print("a line that must not reach standard output")
gymnasium.register("Own-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=30)
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_train_eval_predict_plot_and_ls(seqrl):
    run = seqrl("train", "tiny.yaml").stdout.removesuffix("\n")
    before = contents(run)
    document = json.loads(seqrl("eval", run, "--json").stdout)
    assert document["baselines"]["threshold"] == {"return_mean": 475}
    assert "random" in seqrl("eval", run, "eval.episodes=1", "--checkpoint", "last").stdout
    assert json.loads(seqrl("ls", "--json").stdout)[0]["scores"] == document["scores"]
    assert contents(run) == before

    text = "id;OBS_0;obs_1;obs_2;obs_3\n007;0,5;0;0;1\n"
    table = pd.read_csv(io.StringIO(seqrl("predict", run, "-", input=text).stdout), dtype={"id": str})
    assert table.loc[0, ["id", "obs_0"]].tolist() == ["007", 0.5]
    assert table.action[0] == table[["q_0", "q_1"]].to_numpy().argmax()
    files = seqrl("plot", run).stdout.splitlines()
    assert [Path(file).read_bytes()[:4] for file in files] == [b"\x89PNG"] * 2


def test_train_with_out_is_safe_to_repeat(seqrl):
    first = seqrl("train", "tiny.yaml", "--out", "run", "--json").stdout
    before = contents("run")
    assert seqrl("train", "tiny.yaml", "device=cpu", "--out", "run", "--json").stdout == first
    refusal = seqrl("train", "tiny.yaml", "train.warmup=5", "--out", "run", status=2).stderr
    assert "train.warmup was 100, and is now 5" in refusal
    assert "seed was 0" in seqrl("resume", "run", "seed=1", status=2).stderr
    assert "at step 600" in seqrl("resume", "run", "train.steps=5", status=2).stderr
    assert contents("run") == before


def test_a_folder_that_is_not_a_run_is_never_written_into(seqrl, here):
    (here / "mine").mkdir()
    (here / "mine/config.yaml").write_text("precious")
    assert "not a run" in seqrl("train", "tiny.yaml", "--out", "mine", status=2).stderr
    assert list(contents("mine").values()) == [b"precious"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("env.id=CartPol-v1", "did you mean CartPole-v1?"),
        ("env.id=this:Env-v0", "add --import this"),
        ("env.kwargs.wings=2", "wings"),
        ("train.buffer=1e12", " GB"),
        ("model.hidden=[1e6,1e6]", " GB"),
        ("trainer=dnq", "did you mean dqn?"),
        ("lr", "key=value"),
    ],
)
def test_a_bad_config_is_refused_before_any_directory_is_made(seqrl, override, message):
    assert message in seqrl("train", "tiny.yaml", override, status=2).stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", example_names())
def test_every_example_copies_and_checks(seqrl, name):
    assert seqrl("init", name).stdout == f"{name}.yaml\n"
    if name == "lunarlander":  # Box2D needs a compiler, so it is optional.
        assert load_settings(Path("lunarlander.yaml")).trainer == "dqn"
        pytest.importorskip("Box2D")
    assert yaml.safe_load(seqrl("check", f"{name}.yaml").stdout)["threads"] >= 1


def test_init_never_overwrites(seqrl, here):
    (here / "cartpole.yaml").write_text("mine")
    seqrl("init", "cartpole", status=2)
    assert (here / "cartpole.yaml").read_text() == "mine"


def test_schema_and_version(seqrl):
    schema = json.loads(seqrl("schema").stdout)
    assert schema["$defs"]["DqnTraining"]["properties"]["warmup"]["default"] == 1000
    assert seqrl("--version").stdout == f"seqrl {__version__}\n"


def test_an_imported_file_is_needed_and_must_not_change(here):
    def train(*more, **environment):
        words = [*SEQRL, "train", "tiny.yaml", "env.id=own:Own-v0", "--out", "run", *more]
        return subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)

    (here / "own.py").write_text(OWN_ENV)
    assert train("--import", "own.py").stdout == "run\n"
    assert "own is not given with --import" in train().stderr
    (here / "own.py").write_text(OWN_ENV.replace("30", "400"))
    assert "own has changed" in train(SEQRL_IMPORT="own").stderr


@pytest.mark.parametrize("words", [["--help"], ["ls"], []])
def test_quick_commands_import_nothing_heavy(seqrl, words):
    seqrl("train", "tiny.yaml")
    completing = {"_SEQRL_COMPLETE": "complete_bash", "COMP_WORDS": "seqrl init ca", "COMP_CWORD": "2"}
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | ({} if words else completing)
    done = subprocess.run([*SEQRL, *words], capture_output=True, text=True, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert ("train" if words == ["--help"] else "finished" if words else "cartpole") in done.stdout
    assert not imported & {"torch", "numba", "gymnasium", "matplotlib"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2"])
def test_a_signal_checkpoints_and_sets_the_exit_status(seqrl, here, name):
    words = ["train", "tiny.yaml", "train.steps=1e9", "--out", "run", "--quiet"]
    with subprocess.Popen([*SEQRL, *words]) as process:
        metrics = here / "run/metrics.jsonl"
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.02)
        assert "running" in seqrl("ls", ".").stdout
        process.send_signal(getattr(signal, name))
    assert process.returncode == 128 + getattr(signal, name)
    record = json.loads((here / "run/run.json").read_text())
    assert record["status"] == "interrupted"
    assert record["step"] >= json.loads(metrics.read_text().splitlines()[-1])["step"]
