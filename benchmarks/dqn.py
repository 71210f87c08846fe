"""DQN beside Stable-Baselines3 and SBX, whole process: dqn.py [small large images cartpole ...]"""

import argparse
import json
import statistics
import tempfile
import timeit

import numpy as np
from harness import CONFIGS, HERE, TORCH, Timing, peer_python, timed, train

SMALL = {"learning_starts": 1000, "batch_size": 32, "train_freq": 4, "buffer_size": 100_000}
LARGE = SMALL | {"batch_size": 64, "train_freq": 256, "gradient_steps": 128}
WORKLOADS = {
    "small": (SMALL | {"policy_kwargs": {"net_arch": [64, 64]}}, ""),
    "large": (
        LARGE | {"policy_kwargs": {"net_arch": [256, 256]}},
        "model.hidden=[256,256] train.batch_size=64 train.update_every=256 train.updates=128 threads=2",
    ),
}

ZOO_KEYS = (
    "learning_rate", "batch_size", "buffer_size", "gamma", "learning_starts",
    "target_update_interval", "gradient_steps", "train_freq", "exploration_fraction",
    "exploration_final_eps",
)  # fmt: skip
# By example: the environment, and RL Baselines3 Zoo's steps and preset.
TASKS = {
    "cartpole": ("CartPole-v1", 50_000, (2.3e-3, 64, 100_000, 0.99, 1000, 10, 128, 256, 0.16, 0.04)),
    "acrobot": ("Acrobot-v1", 100_000, (6.3e-4, 128, 50_000, 0.99, 0, 250, 4, 4, 0.12, 0.1)),
    "mountaincar": ("MountainCar-v0", 120_000, (4e-3, 128, 10_000, 0.98, 1000, 600, 8, 16, 0.2, 0.07)),
    "lunarlander": ("LunarLander-v3", 100_000, (6.3e-4, 128, 50_000, 0.99, 0, 250, 4, 4, 0.12, 0.1)),
}  # fmt: skip
PEERS = (
    "sb3",
    TORCH,
    "stable-baselines3==2.9.2",
    "sbx-rl==0.28.0",
    "sb3-contrib",
    "gymnasium[box2d,atari,mujoco]",
    "opencv-python-headless",
)


def peer(library: str, env: str, steps: int, settings: dict, episodes: int) -> Timing:
    python = peer_python(*PEERS)
    job = {"env": env, "steps": steps, "settings": settings, "episodes": episodes}
    return timed(python, HERE / "peers/sb3_dqn.py", library, json.dumps(job | {"seed": 0, "threads": 1}))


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


def zoo_run(name: str, share: float) -> Timing:
    env, steps, preset = TASKS[name]
    settings = dict(zip(ZOO_KEYS, preset, strict=True), policy_kwargs={"net_arch": [256, 256]})
    return peer("stable_baselines3", env, int(share * steps), settings, 1)


def task(name: str, share: float) -> None:
    """With a share below 1, the peer trains for that share of its steps, and its time is scaled up."""
    seconds = statistics.median(train(CONFIGS / f"{name}.yaml", f"seed={seed}").seconds for seed in range(3))
    theirs = zoo_run(name, share)
    whole = theirs.seconds + theirs.result["learning"] * (1 / share - 1)
    print(f"{name}: {seconds:.1f} s against {whole:.0f} s: {whole / seconds:.1f}x", flush=True)


def images() -> None:
    """In process. Its own imports come last, so that the other parts need no Atari."""
    import games  # noqa: F401

    from seqrl_cli.numerics.machine import limited_threads
    from seqrl_cli.runner.plugins import build_trainer, load_settings

    trainer, settings = build_trainer(load_settings(HERE / "atari.yaml"))
    with limited_threads(settings.threads):
        rate = settings.train.steps / timeit.timeit(lambda: trainer.advance(settings.train.steps), number=1)
    theirs = timed(peer_python(*PEERS), HERE / "peers/sb3_images.py", settings.train.steps).result
    print(f"images: {rate:.0f} steps/s against {theirs['rate']:.0f}: {rate / theirs['rate']:.1f}x")
    print(f"  buffer {trainer.replay.frames.nbytes / 1e9:.2f} GB against {theirs['buffer'] / 1e9:.2f} GB")


def act() -> None:
    """One observation at a time, in process."""
    import seqrl_cli

    with tempfile.TemporaryDirectory() as out:
        agent = seqrl_cli.train(CONFIGS / "cartpole.yaml", out, {"train.steps": 2000}).agent()
    observation = np.zeros(4, np.float32)
    ours = min(timeit.repeat(lambda: agent.act(observation), number=2000)) / 2000
    theirs = timed(peer_python(*PEERS), HERE / "peers/sb3_act.py").result["seconds"]
    print(f"act: {ours * 1e6:.1f} µs against {theirs * 1e6:.1f}: {theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*WORKLOADS, *TASKS, "images", "act"])
    parser.add_argument("--peer-share", type=float, default=1.0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "images":
            images()
        elif part == "act":
            act()
        else:
            throughput(part) if part in WORKLOADS else task(part, arguments.peer_share)
