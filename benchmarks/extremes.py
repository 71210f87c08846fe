"""What is easily left slow: start-up, a million rows of metrics, and the checkpoint of a large buffer."""

import json
import math
import tempfile
import timeit
from pathlib import Path

from harness import CONFIGS, seqrl

from seqrl_cli.runner.plugins import build_trainer, load_settings
from seqrl_cli.store.checkpoints import read_state, write_state

print(f"--help: {seqrl('--help')}")
with tempfile.TemporaryDirectory() as scratch:
    seqrl(
        "train",
        CONFIGS / "cartpole.yaml",
        "train.steps=2000",
        "--out",
        run := Path(scratch, "run"),
        "--quiet",
    )
    for count in 100_000, 1_000_000:
        rows = (
            {"step": k, "train/loss": 1 / k, "train/return_mean": math.log(k)} for k in range(1, count + 1)
        )
        (run / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        print(f"plot of {count:,} rows: {seqrl('plot', run)}", flush=True)

    file = Path(scratch, "state.safetensors")
    for count in 1_000_000, 10_000_000:
        trainer, _ = build_trainer(load_settings(CONFIGS / "lunarlander.yaml", {"train.buffer": count}))
        trainer.replay.observations[:] = trainer.replay.next_observations[:] = 1
        trainer.replay.added = count
        saving = timeit.timeit(lambda trainer=trainer: write_state(trainer.state(), file), number=1)
        loading = timeit.timeit(lambda trainer=trainer: trainer.restore(read_state(file)), number=1)
        print(f"{count:,} transitions, {file.stat().st_size / 1e6:.0f} MB:", end=" ")
        print(f"saved in {saving:.2f} s, restored in {loading:.2f} s", flush=True)
