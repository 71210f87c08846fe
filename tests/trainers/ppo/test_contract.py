"""The contract suite, for each kind of network and of action. Budgets end in the middle of a rollout."""

from pathlib import Path

from seqrl_cli.testing import TrainerContract


class TestPpo(TrainerContract):
    config = {
        "trainer": "ppo",
        "env": {"id": "CartPole-v1", "copies": 3, "max_steps": 25},
        "model": {"hidden": [8]},
        "train": {"steps": 1000, "rollout": 32, "epochs": 2},
        "validation": {"episodes": 1},
        "eval": {"episodes": 2},
    }
    diverging = {"train.lr": 1e20, "train.optimizer": "sgd", "train.clip": None}
    sample_input = [[0.0, 0.1, 0.0, -0.1], [0.0, 0.2, 0.0, -0.2]]


class TestPpoWithMemory(TestPpo):
    config = TestPpo.config | {
        "env": {"id": "Pendulum-v1", "copies": 3, "max_steps": 25},
        "model": {"kind": "lstm", "hidden": [8]},
        "train.window": 8,
    }
    sample_input = [[1.0, 0.0, 0.5], [0.0, 1.0, 0.5]]


class TestReinforce(TestPpo):
    config = TestPpo.config | {
        "model": {"kind": "gru", "hidden": [8], "critic": False},
        "train.clip_range": None,
    }
    diverging = None  # Every unit saturates before anything overflows.


class TestPpoOnImages(TestPpo):
    imports = [str(Path(__file__).parent.parent / "dqn/own_envs.py")]
    config = TestPpo.config | {
        "env": {"id": "Dot-v0", "copies": 3, "frames": 2},
        "model": {"kind": "conv", "hidden": [8]},
        "train": {"steps": 200, "rollout": 8, "epochs": 1, "batch_size": 12},
    }
    sample_input = [[0] * 128]
