"""The manual's own commands and code, run as they are written, but for some budgets."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import seqrl_cli

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(os.name != "posix", reason="the manual's commands are for a POSIX shell")

# Other tests show that the trainers learn. Here these examples need only run.
SHORT_BUDGETS = {
    "toy-translation": "train.steps=30 validation.every=30 data.size=500",
    "seasonal-csv": "train.steps=20",
    "lqr": "train.steps=20 eval.episodes=5",
    "cartpole": "train.steps=2000",
    "pendulum": "train.steps=1000 eval.episodes=5",
    "ppo-cartpole": "train.steps=4000",
    "reinforce": "train.steps=4000",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def shell(script, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | environment
    return subprocess.run(
        ["sh", "-ec", script], env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def test_sweeps_with_slurm_and_gnu_parallel(here):
    local, tune, publish, freeze, parallel = blocks("docs/sweeps.md", "sh")
    output = shell(local + tune + publish + freeze)
    assert "report.html" in output and r"\begin{tabular}" in output
    shell("sh array.sh", SLURM_ARRAY_TASK_ID="2")
    assert shell("seqrl ls runs/array").count("finished") == 1
    if not shutil.which("parallel"):
        pytest.skip("GNU parallel is not installed")
    shell(parallel)
    assert shell("seqrl ls runs/array").count("finished") == 4


def test_the_plug_in_installs_and_works_with_no_change_to_seqrl(here):
    code, test, _ = blocks("docs/plugins.md", "python")
    (project,) = blocks("docs/plugins.md", "toml")
    (package := here / "package").mkdir()
    for name, text in {
        "package/guess.py": code,
        "package/pyproject.toml": project,
        "test_guess.py": test,
        "g.yaml": "trainer: guess",
    }.items():
        (here / name).write_text(text)
    shell(f"python -m pip install -q --no-deps --no-index --no-build-isolation --target site {package}")
    script = """
        seqrl train g.yaml --out run && seqrl resume run train.steps=1500
        seqrl sweep g.yaml seed=0..1 train.lr=0.01,0.1 --out s && seqrl plot s
        python -m pytest -q test_guess.py"""
    output = shell(script, PYTHONPATH=str(here / "site"))
    assert "score-by-train.lr.png" in output and "11 passed" in output
    assert seqrl_cli.load("run").record.step == 1500


def test_the_plug_in_that_plays_learns_and_resumes(here):
    (here / "linear.py").write_text(blocks("docs/plugins.md", "python")[2])
    (here / "linear.yaml").write_text("{trainer: linear, env.id: CartPole-v1}")
    script = """
        seqrl train linear.yaml eval.episodes=10 --out run
        seqrl resume run train.steps=310"""
    shell(script, SEQRL_IMPORT="linear.py")
    record = seqrl_cli.load("run").record
    assert record.scores["return_mean"] > 5 * record.baselines["random"]["return_mean"]


def test_the_exported_agent_runs(here):
    (here / "example.py").write_text(blocks("docs/export.md", "python")[0])
    assert "[[" in shell(blocks("docs/export.md", "sh")[0] + "python example.py")


@pytest.mark.parametrize("page", ["tutorial", "fit", "forecast", "seq2seq", "fitted-q", "dqn", "sac", "ppo"])
def test_a_pages_commands_work(here, page):
    script = "".join(blocks(f"docs/{page}.md", "sh"))
    for example, budget in SHORT_BUDGETS.items():
        script = script.replace(f"train {example}.yaml", f"train {example}.yaml {budget}")
    shell(script)
    assert {run.split()[2] for run in shell("seqrl ls").splitlines()[1:]} == {"finished"}


def test_the_readme_and_the_python_example(here):
    shell(blocks("README.md", "sh")[1])
    (here / "example.py").write_text(blocks("docs/runs.md", "python")[0])
    assert "return_mean" in shell("python example.py")


def test_the_settings_reference_is_current():
    assert shell(f"python '{ROOT}/docs/write_settings.py'") == (ROOT / "docs/settings.md").read_text("utf-8")
