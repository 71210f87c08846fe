"""PPO's returns on every seed, and its speed beside Stable-Baselines3, SBX and sb3-contrib."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from dqn import PEERS
from harness import HERE, Timing, by_seed, peer_python, seqrl, show, timed

TASKS_FILE = str(HERE / "tasks.py")


def config(env: str, steps: int, more: dict | None = None) -> dict:
    return {"trainer": "ppo", "env.id": env, "train.steps": steps} | (more or {})


def until(score: float) -> dict:
    return {"validation.stop_at": score, "validation.episodes": 20}


# Each task's config, and its number of seeds. Tuning used seeds from 100 on.
TASKS = {
    "cartpole": (config("CartPole-v1", 100_000, until(500)), 10),
    "pendulum": (config("Pendulum-v1", 100_000), 10),
    "acrobot": (config("Acrobot-v1", 1_000_000, until(-80) | {"validation.episodes": 100}), 10),
    "blind": (config("CartPolePositions-v0", 100_000, until(500) | {"model.kind": "gru"}), 10),
    "tmaze": (config("TMaze-v0", 100_000, until(4) | {"model.kind": "gru"}), 10),
    "lunarlander": (config("LunarLander-v3", 1_000_000), 3),
    "hopper": (config("Hopper-v5", 1_000_000, {"eval.episodes": 30}), 3),
}
MINATAR = config("MinAtar/Breakout-v1", 5_000_000)

# RL Baselines3 Zoo's presets, without their schedules, which change no work.
CARTPOLE = {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8}
CARTPOLE |= {"learning_rate": 1e-3, "ent_coef": 0.0}
LUNARLANDER = {"n_steps": 1024, "batch_size": 64, "n_epochs": 4, "gamma": 0.999, "gae_lambda": 0.98}
LUNARLANDER |= {"learning_rate": 3e-4, "ent_coef": 0.01}
LSTM = {"ortho_init": False, "lstm_hidden_size": 64, "enable_critic_lstm": True, "net_arch": [64]}
OUR_NAMES = {
    "n_steps": "train.rollout",
    "batch_size": "train.batch_size",
    "n_epochs": "train.epochs",
    "gamma": "train.gamma",
    "gae_lambda": "train.gae_lambda",
    "learning_rate": "train.lr",
    "ent_coef": "train.entropy_bonus",
}
# The environment, its copies, the steps (whole rollouts) and the preset.
WORK = {
    "cartpole-time": ("CartPole-v1", 8, 100_096, CARTPOLE),
    "lunarlander-time": ("LunarLander-v3", 16, 98_304, LUNARLANDER),
}


def ours(settings: dict) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config.yaml")
        path.write_text(json.dumps(settings))
        return seqrl("train", path, "--import", TASKS_FILE, "--out", Path(folder, "run"), "--json", "--quiet")


def peer_seconds(library: str, env: str, copies: int, steps: int, preset: dict, share: float) -> float:
    """With a share below 1, the peer trains for that share of the steps, and its time is scaled up."""
    job = {"env": env, "copies": copies, "steps": int(share * steps), "settings": preset}
    timing = timed(peer_python(*PEERS), HERE / "peers/sb3_ppo.py", library, json.dumps(job))
    return timing.seconds + timing.result["learning"] * (steps / timing.result["steps"] - 1)


def returns(name: str, seeds: int | None, more: list[str], imports: list[str]) -> None:
    settings, usual_seeds = TASKS[name]
    records = by_seed(settings, seeds or usual_seeds, *more, imports=[TASKS_FILE, *imports])
    score = "success_rate" if name == "tmaze" else "return_mean"
    show(name, [record.scores[score] for record in records])
    show("  thousands of steps", [record.step / 1000 for record in records])


def same_work(name: str, share: float) -> None:
    """Whole processes. The peers neither validate nor test, so seqrl plays one episode for each."""
    env, copies, steps, preset = WORK[name]
    settings = config(env, steps, {OUR_NAMES[key]: value for key, value in preset.items()})
    settings |= {"env.copies": copies, "validation": {"every": steps, "episodes": 1}, "eval.episodes": 1}
    seconds = min(ours(settings).seconds for _ in range(2))
    print(f"{env}: {seconds:.1f} s", flush=True)
    for library in "stable_baselines3", "sbx":
        theirs = peer_seconds(library, env, copies, steps, preset, 1 if library == "sbx" else share)
        print(f"  {library} {theirs:.1f} s: {theirs / seconds:.1f}x", flush=True)
    environment_share(settings)


def blind_time(share: float) -> None:
    """Our defaults beside the Zoo's RecurrentPPO preset: for all 100,000 steps, and until solved."""
    settings = TASKS["blind"][0]
    solved = statistics.median(ours(settings | {"seed": seed}).seconds for seed in range(3))
    whole = ours(
        settings | {"validation.stop_at": None, "validation.episodes": 1, "eval.episodes": 1}
    ).seconds
    preset = CARTPOLE | {"policy_kwargs": LSTM}
    theirs = peer_seconds("sb3_contrib", settings["env.id"], 8, settings["train.steps"], preset, share)
    print(f"blind: {whole:.1f} s against {theirs:.0f} s: {theirs / whole:.1f}x; solved in {solved:.1f} s")


def minatar(seeds: int) -> None:
    timings = [ours(MINATAR | {"seed": seed}) for seed in range(seeds)]
    show("minatar", [timing.score for timing in timings])
    show("  seconds", [timing.seconds for timing in timings])


def environment_share(settings: dict) -> None:
    """The share of training, in process, that goes in the environment's own `step` and `reset`."""
    import tasks  # noqa: F401

    from seqrl_cli.numerics.machine import limited_threads
    from seqrl_cli.runner.plugins import build_trainer, load_settings

    trainer, resolved = build_trainer(load_settings(settings))
    spent = []

    def clocked(method):
        def call(*arguments, **keywords):
            began = time.perf_counter()
            result = method(*arguments, **keywords)
            spent.append(time.perf_counter() - began)
            return result

        return call

    with limited_threads(resolved.threads):
        rollout = resolved.train.rollout * resolved.env.copies
        trainer.advance(rollout)  # So that the kernels are loaded.
        for episode in trainer.collector.copies.episodes:
            episode.env.step, episode.env.reset = clocked(episode.env.step), clocked(episode.env.reset)
        steps = rollout * max(1, 40_000 // rollout)
        began = time.perf_counter()
        trainer.advance(rollout + steps)
        seconds = time.perf_counter() - began
    print(
        f"  {resolved.env.id}: {steps / seconds:,.0f} steps/s, {sum(spent) / seconds:.0%} in the environment"
    )


if __name__ == "__main__":
    parts = [*TASKS, "minatar", *WORK, "blind-time", "shares"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=" ".join(parts))
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--peer-share", type=float, default=1.0)
    parser.add_argument(
        "--set", action="append", default=[], help="KEY=VALUE, for the parts that give returns"
    )
    parser.add_argument("--import", action="append", default=[], dest="imports")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part in WORK:
            same_work(part, arguments.peer_share)
        elif part == "blind-time":
            blind_time(arguments.peer_share)
        elif part == "minatar":
            minatar(arguments.seeds or 3)
        elif part == "shares":
            for settings in *(settings for settings, _ in TASKS.values()), MINATAR:
                environment_share(settings)
        else:
            returns(part, arguments.seeds, arguments.set, arguments.imports)
