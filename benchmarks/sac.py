"""SAC's returns on every seed, and its speed beside Stable-Baselines3 and SBX.

sac.py [ENV ...] [pendulum-time] [mujoco-rate]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from dqn import PEERS
from harness import CONFIGS, HERE, Timing, by_seed, peer_python, show, timed, train

import seqrl_cli
from seqrl_cli.runner.loop import Progress

# The budget, the seeds and the test episodes. All else is default. Tuning used seeds from 100 on.
TASKS = {
    "Pendulum-v1": (10_000, 10, 100),
    "MountainCarContinuous-v0": (50_000, 10, 100),
    "LunarLanderContinuous-v3": (100_000, 3, 30),
    "BipedalWalker-v3": (150_000, 3, 30),
    "HalfCheetah-v5": (200_000, 3, 10),
    "Hopper-v5": (200_000, 3, 10),
    "Walker2d-v5": (200_000, 3, 10),
}
LIBRARIES = "stable_baselines3", "sbx"


def peer(library: str, env: str, steps: int, settings: dict) -> Timing:
    job = {"env": env, "steps": steps, "settings": settings}
    return timed(peer_python(*PEERS), HERE / "peers/sb3_sac.py", library, json.dumps(job))


def returns(env: str) -> None:
    steps, seeds, episodes = TASKS[env]
    config = {"trainer": "sac", "env.id": env, "train.steps": steps, "eval.episodes": episodes}
    show(env, [record.scores["return_mean"] for record in by_seed(config, seeds)])


def pendulum_time() -> None:
    """The Zoo's preset has 20,000 steps. A peer plays a fifth of them, and its time is scaled up."""
    ours = min(train(CONFIGS / "pendulum.yaml", "eval.episodes=1").seconds for _ in range(2))
    for library in LIBRARIES:
        theirs = peer(library, "Pendulum-v1", 4000, {"learning_rate": 1e-3})
        whole = theirs.seconds + 16_000 / theirs.result["rate"]
        print(f"Pendulum: {ours:.1f} s; {library} {whole:.0f} s: {whole / ours:.1f}x", flush=True)


def mujoco_rate(env: str = "HalfCheetah-v5") -> None:
    """Steps a second once learning has begun, with each library's defaults."""
    marks = {}

    def note(progress: Progress) -> None:
        marks[progress.step] = time.perf_counter()

    config = {"trainer": "sac", "env.id": env, "train.steps": 20_000, "eval.episodes": 1}
    with tempfile.TemporaryDirectory() as out:
        seqrl_cli.train(config, Path(out), {"validation.every": 100_000}, report=note)
    ours = 10_000 / (marks[15_000] - marks[5000])
    for library in LIBRARIES:
        theirs = peer(library, env, 2000, {}).result["rate"]
        print(f"{env}: {ours:.0f} steps/s; {library} {theirs:.0f}: {ours / theirs:.1f}x", flush=True)


TIMINGS = {"pendulum-time": pendulum_time, "mujoco-rate": mujoco_rate}

if __name__ == "__main__":
    for part in sys.argv[1:] or [*TASKS, *TIMINGS]:
        if part in TIMINGS:
            TIMINGS[part]()
        else:
            returns(part)
