"""The training loop that every trainer shares."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Metrics, RunFailed, State, Trainer, log
from seqrl_cli.runner.conformance import check_metrics, check_state, check_validation
from seqrl_cli.runner.migration import current_state
from seqrl_cli.runner.selection import Selection
from seqrl_cli.runner.signals import uninterrupted
from seqrl_cli.store.directory import Record
from seqrl_cli.store.writer import RunWriter

SLICE_SECONDS = 0.1  # How soon a request to stop is noticed.
CHECKPOINT_SHARE = 0.05


@dataclass(frozen=True)
class Progress:
    """What `report` is given: the steps done, the steps in all, and the latest value of each metric."""

    step: int
    budget: int
    latest: Metrics


class Loop:
    def __init__(self, trainer: Trainer, settings: Settings, writer: RunWriter, record: Record) -> None:
        self.trainer = trainer
        self.writer = writer
        self.record = record
        self.settings = settings
        self.budget = settings.train.steps or 0
        self.log_every = settings.train.log_every or 1
        self.validate_every = settings.validation.every or 1
        self.selection = Selection()
        self.rows = 0
        self.latest: Metrics = {}
        self.slice = 1
        self.started = self.checkpoint_due = time.monotonic()

    def restore(self) -> None:
        """Go back to the last checkpoint, if there is one, and forget what was written after it."""
        state = self.writer.last_checkpoint(self.record)
        if state is not None:
            with self.writer.directory.unpacking("last"):
                state = current_state(self.settings, state)
                runner = state.pop("runner")
                self.selection = Selection(**runner["selection"])
                self.rows = runner["rows"]
                self.trainer.restore(state)
            log.info("continuing from step %s", f"{self.trainer.step:,}")
        rows = self.writer.rewind_metrics(self.trainer.step)
        if self.settings.train.tensorboard:
            self.writer.mirror_to_tensorboard(rows)
        if len(rows) < self.rows:
            log.warning("metrics.jsonl has lost %d rows; the model is whole", self.rows - len(rows))
        self.started -= (rows[-1].get("time/elapsed") or 0) if rows else 0

    def run(self, should_stop: Callable[[], bool], report: Callable[[Progress], None]) -> bool:
        """Train, and return whether the run reached its end."""
        while True:
            report(Progress(self.trainer.step, self.budget, self.latest))
            if self._is_over():
                self._checkpoint(self._finished_model())
                return True
            if should_stop():
                self._checkpoint()
                return False
            if time.monotonic() >= self.checkpoint_due:
                self._checkpoint()
            self._advance()
            self._write_row()

    @uninterrupted()
    def rescue_best(self) -> None:
        """After a failure the trainer's state is unsound, but the best model so far is not."""
        if self.selection.model is not None:
            with suppress(OSError, RunFailed):
                self.writer.write_checkpoint("best", {"model": self.selection.model})
                self._describe_best()

    def _is_over(self) -> bool:
        return self.trainer.step >= self.budget or self.selection.stopped_by is not None

    def _advance(self) -> None:
        start = self.trainer.step
        began = time.monotonic()
        next_rows = [start - start % every + every for every in (self.log_every, self.validate_every)]
        until = min(start + self.slice, self.budget, *next_rows)
        if reason := self.trainer.advance(until):
            self.selection.stopped_by = str(reason)
        elif self.trainer.step != until:
            raise RunFailed(
                f"advance({until}) must end at that step, but the trainer went to {self.trainer.step}"
            )
        affordable = (until - start) * SLICE_SECONDS / max(time.monotonic() - began, 1e-6)
        self.slice = max(1, min(4 * self.slice, int(affordable)))

    def _write_row(self) -> None:
        step = self.trainer.step
        row: Metrics = {}
        if step % self.validate_every == 0 or self._is_over():
            row = self._validate()
        if step % self.log_every == 0 or self._is_over():
            metrics = self.trainer.metrics()
            check_metrics(metrics, "metrics()")
            row = metrics | row
        if row:
            elapsed = round(time.monotonic() - self.started, 3)
            self.writer.append_metrics({"step": step, **row, "time/elapsed": elapsed})
            self.rows += 1
            self.latest = self.latest | row

    def _validate(self) -> Metrics:
        is_refitting = getattr(self.trainer, "is_refitting", False)
        validation = None if is_refitting else self.trainer.validate()
        if validation is None:
            self.selection.model = self.selection.step = None
            return {}
        check_validation(validation)
        self.selection.consider(self.trainer, validation, self.settings.validation)
        return {
            name if "/" in name else f"validation/{name}": value for name, value in validation.metrics.items()
        }

    def _finished_model(self) -> State | None:
        finish = getattr(self.trainer, "finish", None)
        return finish(self.selection.model or self.trainer.state()["model"]) if finish else None

    @uninterrupted()
    def _checkpoint(self, finished: State | None = None) -> None:
        """`last` holds the best model too, so a kill between the two writes loses nothing."""
        began = time.monotonic()
        state = self.trainer.state()
        check_state(state, has_learnt=self.trainer.step > 0)
        if finished and self.selection.step in (None, self.trainer.step):
            state = state | {"model": finished}
        runner = {"selection": vars(self.selection), "rows": self.rows}
        self.writer.write_checkpoint("last", {**state, "runner": runner})
        best = finished or self.selection.model or state.get("model")
        if best is not None:
            self.writer.write_checkpoint("best", {"model": best})
        self.record.step = self.trainer.step
        self.record.stopped_by = self.selection.stopped_by
        self._describe_best()
        self.writer.write_record(self.record)
        now = time.monotonic()
        # Often at first, so that a short run has checkpoints too.
        wait = min(self.settings.train.checkpoint_seconds, max(1.0, now - self.started))
        self.checkpoint_due = now + max(wait, (now - began) / CHECKPOINT_SHARE)

    def _describe_best(self) -> None:
        self.record.best_step = self.selection.step or self.record.step
        self.record.validation = dict(self.selection.metrics)
        self.record.validation_higher_is_better = self.selection.higher_is_better
