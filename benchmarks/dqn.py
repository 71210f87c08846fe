"""DQN beside Stable-Baselines3 and SBX, whole process: dqn.py [small large cartpole ...]"""

import argparse
import json
import statistics
import tempfile

from harness import CONFIGS, HERE, TORCH, Timing, peer_python, timed, train

SMALL = {"learning_starts": 1000, "batch_size": 32, "train_freq": 4, "buffer_size": 100_000}
LARGE = SMALL | {"batch_size": 64, "train_freq": 256, "gradient_steps": 128}
WORKLOADS = {
    "small": (SMALL | {"policy_kwargs": {"net_arch": [64, 64]}}, ""),
    "large": (
        LARGE | {"policy_kwargs": {"net_arch": [256, 256]}},
        "model.hidden=[256,256] train.batch_size=64 train.update_every=256 train.updates=128",
    ),
}

ZOO_KEYS = (
    "learning_rate", "batch_size", "buffer_size", "gamma", "learning_starts",
    "target_update_interval", "gradient_steps", "train_freq", "exploration_fraction",
    "exploration_final_eps",
)  # fmt: skip
# By example: the environment, its mark for "solved", and RL Baselines3 Zoo's steps and preset.
TASKS = {
    "cartpole": (
        "CartPole-v1",
        475,
        50_000,
        (2.3e-3, 64, 100_000, 0.99, 1000, 10, 128, 256, 0.16, 0.04),
    ),
}


def peer(library: str, env: str, steps: int, settings: dict, episodes: int) -> Timing:
    python = peer_python("sb3", TORCH, "stable-baselines3==2.9.2", "sbx-rl==0.28.0")
    job = {"env": env, "steps": steps, "settings": settings, "episodes": episodes}
    return timed(
        python, HERE / "peers/sb3_dqn.py", library, json.dumps(job | {"seed": 0, "threads": 1})
    )


def throughput(name: str) -> None:
    settings, overrides = WORKLOADS[name]
    config = HERE / "dqn-throughput.yaml"
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (train(config, *overrides.split(), NUMBA_CACHE_DIR=cache) for _ in range(6))
    ours = sorted(warm, key=lambda timing: timing.seconds)[2]
    print(f"{name}: seqrl {ours} (cold {cold.seconds:.2f} s)", flush=True)
    for library in ("stable_baselines3", "sbx"):
        theirs = peer(library, "CartPole-v1", 50_000, settings, 1)
        print(f"  {library} {theirs}: {theirs.seconds / ours.seconds:.1f}x", flush=True)


def reliability(name: str, seeds: int) -> None:
    env, solved, steps, preset = TASKS[name]
    runs = [train(CONFIGS / f"{name}.yaml", f"seed={seed}") for seed in range(seeds)]
    scores, seconds = [run.score for run in runs], statistics.median(run.seconds for run in runs)
    print(f"{name}: returns by seed {[round(score, 1) for score in scores]}")
    print(f"  solved {sum(score >= solved for score in scores)} of {seeds},", end=" ")
    print(f"median {statistics.median(scores):.1f} in {seconds:.2f} s", flush=True)
    settings = dict(zip(ZOO_KEYS, preset, strict=True), policy_kwargs={"net_arch": [256, 256]})
    theirs = peer("stable_baselines3", env, steps, settings, 100)
    print(
        f"  stable_baselines3 {theirs}, return {theirs.score:.1f}: {theirs.seconds / seconds:.1f}x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*WORKLOADS, *TASKS])
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for part in arguments.parts:
        throughput(part) if part in WORKLOADS else reliability(part, arguments.seeds)
