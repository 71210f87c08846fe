"""A trainer that misbehaves on demand. The run's name is PHASE-MANNER, such as `advance-python`."""

import ctypes
import multiprocessing
import os
import sys
import time
from pathlib import Path

import numpy as np

import seqrl_cli
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Evaluation, Validation


def misbehave(settings, phase):
    wanted, _, manner = (settings.name or "").partition("-")
    if wanted != phase or Path("behave").exists():
        return
    if manner == "exit":
        sys.exit(0)
    if manner == "child":
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60])
        child.start()
        time.sleep(0.5)
        child.terminate()
        child.join()
        time.sleep(7)
        return
    Path(f"hung-{os.getpid()}").touch()
    if manner == "slow":
        time.sleep(7)
    if manner == "python":
        time.sleep(600)
    if manner == "c":  # A deadlock that holds the GIL, and that no signal interrupts.
        mutex = ctypes.create_string_buffer(64)
        for _ in range(2):
            ctypes.PyDLL(None).pthread_mutex_lock(mutex)


class Trainer:
    def __init__(self, settings):
        self.settings, self.step = settings, 0
        misbehave(settings, "build")

    def advance(self, until):
        self.step = until
        if until == 2:
            misbehave(self.settings, "advance")

    def metrics(self):
        return {"train/loss": 1.0}

    def validate(self):
        misbehave(self.settings, "validate")
        if self.step < 3:  # Or the last state would be asked for as the best, before it is saved.
            return Validation({"step": self.step}, higher_is_better=True)
        return None

    def state(self):
        if self.step == 3:
            misbehave(self.settings, "save")
        return {"model": {"step": np.array(self.step)}}

    def restore(self, state):
        self.step = int(state["model"]["step"])


class Model:
    def __init__(self, settings, state):
        self.settings, self.step = settings, int(state["step"])

    def evaluate(self):
        misbehave(self.settings, "score")
        return Evaluation({"step": self.step}, {})


seqrl_cli.register("hanging", seqrl_cli.Plugin(Settings, Trainer, Model))
