"""What the benchmarks share: peers in their own environments, and timing whole processes."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).absolute().parent
CONFIGS = HERE.parent / "configs"
TORCH = "torch==2.16.0"

compileall.compile_dir(HERE.parent / "seqrl_cli", quiet=1)  # As pip does on installing.


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str

    @property
    def result(self) -> Any:
        """The JSON document that ends the output."""
        return json.loads(self.output[self.output.rfind("\n{") + 1 :])

    @property
    def score(self) -> float:
        return next(iter(self.result["scores"].values()))

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


# A process inherits its parent's peak memory, so a small one starts it and takes the measurements.
LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
process = subprocess.Popen(sys.argv[1:])
_, status, usage = os.wait4(process.pid, 0) if hasattr(os, "wait4") else (0, process.wait(), None)
megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3) if usage else "nan"
print("\\n", time.perf_counter() - began, megabytes, end="")
sys.exit(bool(status))
"""


def timed(*command: object, **environment: str) -> Timing:
    launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    with tempfile.TemporaryFile("w+") as file:
        subprocess.run(launch, stdout=file, env=os.environ | environment, check=True)
        file.seek(0)
        output, _, figures = file.read().rpartition("\n")
    seconds, megabytes = map(float, figures.split())
    return Timing(seconds, megabytes, output)


def seqrl(*words: object, **environment: str) -> Timing:
    return timed(sys.executable, "-m", "seqrl_cli", *words, **environment)


def train(config: Path, *overrides: str, **environment: str) -> Timing:
    with tempfile.TemporaryDirectory() as out:
        return seqrl("train", config, *overrides, "--out", out, "--json", "--quiet", **environment)


def by_seed(config: dict[str, Any], seeds: int, *overrides: str, imports: Sequence[str] = ()) -> list[Any]:
    """The records of runs with seeds from 0, trained in this process."""
    import seqrl_cli

    records = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as out:
            records.append(seqrl_cli.train(config, out, [f"seed={seed}", *overrides], imports=imports).record)
    return records


def show(name: str, scores: Sequence[float]) -> None:
    each = " ".join(f"{score:.5g}" for score in scores)
    print(f"{name}: median {statistics.median(scores):.5g}; by seed {each}", flush=True)


def peer_python(name: str, *requirements: str) -> Path:
    """Peers' pins clash with ours and with each other's, so each has an environment."""
    folder = HERE / ".peers" / name
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        (folder / "installed").touch()
    return python
