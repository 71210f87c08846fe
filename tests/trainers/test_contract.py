"""Every registered trainer passes the one contract suite."""

from importlib.metadata import entry_points
from pathlib import Path

from seqrl_cli.testing import TrainerContract


class TestDqn(TrainerContract):
    config = {
        "trainer": "dqn",
        "env": {"id": "CartPole-v1"},
        "model": {"hidden": [16, 16]},
        "train": {"steps": 1500, "warmup": 100, "buffer": 400, "batch_size": 8},
        "validation": {"episodes": 1},
        "eval": {"episodes": 2},
    }
    diverging = {"train.lr": 1e9, "train.optimizer": "sgd", "train.clip": None}
    sample_input = [[0.0, 0.1, 0.0, -0.1]]


class TestDqnOnImages(TrainerContract):
    imports = [str(Path(__file__).parent / "dqn/own_envs.py")]
    config = {
        "trainer": "dqn",
        "env": {"id": "Dot-v0", "frames": 2},
        "model": {"hidden": [8]},
        "train": {"steps": 200, "warmup": 20, "buffer": 70, "batch_size": 4, "priority": 0.6},
        "validation": {"episodes": 1},
        "eval": {"episodes": 2},
    }
    diverging = {"train.lr": 1e20, "train.optimizer": "sgd", "train.clip": None}
    sample_input = [[0] * 128]


class TestSac(TrainerContract):
    config = {
        "trainer": "sac",
        "env": {"id": "Pendulum-v1", "max_steps": 30},
        "model": {"hidden": [16, 16]},
        "train": {"steps": 600, "buffer": 200, "batch_size": 8},
        "validation": {"episodes": 1},
        "eval": {"episodes": 2},
    }
    diverging = {"train.lr": 1e30, "train.optimizer": "sgd"}
    sample_input = [[1.0, 0.0, 0.5]]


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
    imports = [str(Path(__file__).parent / "dqn/own_envs.py")]
    config = TestPpo.config | {
        "env": {"id": "Dot-v0", "copies": 3, "frames": 2},
        "model": {"kind": "conv", "hidden": [8]},
        "train": {"steps": 200, "rollout": 8, "epochs": 1, "batch_size": 12},
    }
    sample_input = [[0] * 128]


class TestFittedQ(TrainerContract):
    config = {
        "trainer": "fitted-q",
        "env": {"id": "Pendulum-v1", "max_steps": 10},
        "model": {"kind": "spline", "degree": 1, "size": 3},
        "train": {"steps": 20, "samples": 600, "rounds": 2},
        "validation": {"episodes": 1},
        "eval": {"episodes": 2},
    }
    sample_input = [[1.0, 0.0, 0.5]]


class TestNeuralFittedQ(TestFittedQ):
    config = TestFittedQ.config | {"model": {"kind": "mlp", "hidden": [8]}, "train.updates": 5}


class TestLinearFit(TrainerContract):
    config = {"trainer": "fit", "data": {"function": "runge", "noise": 0.1}}
    sample_input = [0.0, 0.5]


class TestPerceptron(TrainerContract):
    config = {
        "trainer": "fit",
        "data": {"function": "franke"},
        "model": {"kind": "mlp", "hidden": [8], "features": "rbf"},
        "train": {"steps": 400, "batch_size": 50},
    }
    diverging = {"train.lr": 1e9, "train.optimizer": "sgd", "train.clip": None}
    sample_input = [[0.2, 0.5]]


class TestForecast(TrainerContract):
    config = {
        "trainer": "forecast",
        "threads": 1,
        "data": {"generator": "sines", "size": 200, "noise": 0.1, "horizon": 4},
        "model": {"hidden": [8]},
        "train": {"steps": 40, "batch_size": 8},
    }
    diverging = {"train.lr": 1e20, "train.optimizer": "sgd", "train.clip": None}


class TestSeq2seq(TrainerContract):
    config = {
        "trainer": "seq2seq",
        "threads": 1,
        "data": {"task": "dates", "size": 100, "source_tokens": "subword"},
        "model": {"kind": "transformer", "hidden": [8], "feedforward": 8, "dropout": 0.1},
        "train": {"steps": 30, "batch_size": 8},
    }
    diverging = {"train.lr": 1e20, "train.optimizer": "sgd", "train.clip": None}
    sample_input = ["3 May 1999"]


class TestSeq2seqWithPointer(TestSeq2seq):
    config = TestSeq2seq.config | {
        "data": {"task": "dates", "size": 100},
        "model": {"pointer": True, "hidden": [8], "embedding": 8, "dropout": 0.1},
    }


def test_no_trainer_is_left_out():
    covered = {suite.config["trainer"] for suite in TrainerContract.__subclasses__()}
    assert covered >= entry_points(group="seqrl.trainers").names
