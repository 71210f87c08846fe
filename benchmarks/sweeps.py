"""What sweeps save, whole process."""

import json
import shutil
import tempfile
from pathlib import Path

from dqn import zoo_run
from harness import CONFIGS, seqrl, train


def sweep(out: Path, config: str, *words: str) -> float:
    return seqrl("sweep", CONFIGS / config, *words, "--out", out, "--quiet").seconds


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    two, one = (
        sweep(folder / f"jobs{jobs}", "cartpole.yaml", "seed=0..9", f"--jobs={jobs}") for jobs in (2, 1)
    )
    compared = seqrl("compare", folder / "jobs2", "--json")
    solved = sum(score >= 475 for score in json.loads(compared.output)[0]["scores"])
    print(f"ten CartPole seeds: {solved} solved and compared in {two + compared.seconds:.1f} s", flush=True)
    print(f"  Stable-Baselines3, one seed: {zoo_run('cartpole', 1).seconds:.1f} s")
    print(f"  two jobs are {one / two:.2f}x one", flush=True)
    two, one = (
        sweep(folder / f"long{jobs}", "mountaincar.yaml", "seed=0..3", f"--jobs={jobs}") for jobs in (2, 1)
    )
    print(f"four MountainCar seeds: two jobs are {one / two:.2f}x one", flush=True)

    tiny = "model.kind=polynomial", "model.degree=3"
    swept = sweep(folder / "tiny", "basis-fit.yaml", *tiny, "data.seed=0..199")
    loop = 20 * sum(train(CONFIGS / "basis-fit.yaml", *tiny, f"data.seed={k}").seconds for k in range(10))
    print(
        f"200 tiny fits: {swept:.1f} s against {loop:.0f} s (from 10 commands): {loop / swept:.0f}x",
        flush=True,
    )

    record = json.loads(next(folder.glob("jobs2/*/run.json")).read_text())
    for count in 1000, 10_000:
        for k in range(count):
            (run := folder / f"many/{k}").mkdir(parents=True)
            record["settings"] |= {"seed": k, "train.lr": 1 + k % 100}
            (run / "run.json").write_text(json.dumps(record, indent=2))
        times = (f"{name} {seqrl(name, folder / 'many').seconds:.1f} s" for name in ("ls", "compare"))
        print(f"{count:,} runs:", *times)
        shutil.rmtree(folder / "many")
