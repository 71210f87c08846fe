"""The tests that every trainer must pass. Plug-in authors can run them on their own:

class TestMine(TrainerContract):
    config = {"trainer": "mine", "train": {"steps": 40}}
"""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest
from safetensors.numpy import load_file

import seqrl_cli
from seqrl_cli.runner import Run

_SIGNAL_SELF = """
import os, sys, seqrl_cli
def report(progress):
    if progress.step >= int(sys.argv[2]):
        os.kill(os.getpid(), int(sys.argv[3]))
try:
    seqrl_cli.resume(sys.argv[1], imports=sys.argv[4:], report=report)
except KeyboardInterrupt as stop:
    sys.exit(stop.exit_status)
"""


def outcome(run: Run) -> dict[str, Any]:
    """All that a run has computed, apart from wall-clock times."""
    rows = [_without(row, "time/") for row in run.metrics]
    files = {which: run.directory.checkpoint(which).read_bytes() for which in ("last", "best")}
    return {"metrics": rows, "scores": run.record.scores, **files}


def _without(entries: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if not name.startswith(prefix)}


class TrainerContract:
    config: ClassVar[Mapping[str, Any] | Path]
    """A config that trains in about a second."""
    imports: ClassVar[Sequence[str]] = ()
    diverging: ClassVar[Mapping[str, Any] | None] = None
    """Overrides that make the loss overflow, if any can."""
    sample_input: ClassVar[Any] = None
    """Something for `predict`."""

    def train(self, out: Path, stop_at: float | None = None, **overrides: Any) -> Run:
        steps = [0]
        return seqrl_cli.train(
            self.config,
            out,
            overrides,
            imports=self.imports,
            report=lambda progress: steps.append(progress.step),
            should_stop=lambda: stop_at is not None and steps[-1] >= stop_at,
        )

    @pytest.fixture(scope="class")
    @classmethod
    def unbroken(cls, tmp_path_factory: pytest.TempPathFactory) -> Run:
        return cls().train(tmp_path_factory.mktemp("unbroken"))

    def test_scores_stand_beside_a_baseline(self, unbroken: Run) -> None:
        record, evaluation = unbroken.record, unbroken.evaluate()
        main = next(iter(record.scores))
        assert record.status == "finished"
        assert evaluation.scores[main] == record.scores[main]
        assert any(main in scores for scores in evaluation.baselines.values())

    def test_the_resolved_config_repeats_the_run(self, unbroken: Run, tmp_path: Path) -> None:
        again = seqrl_cli.train(unbroken.directory.config, tmp_path, imports=self.imports)
        assert outcome(again) == outcome(unbroken)

    def test_validating_and_checkpointing_change_nothing(self, unbroken: Run, tmp_path: Path) -> None:
        every = max(1, unbroken.record.step // 7)
        other = self.train(tmp_path, None, **{"validation.every": every, "train.checkpoint_seconds": 0})
        assert _training_only(other) == _training_only(unbroken)

    def test_stopping_and_continuing_changes_nothing(self, unbroken: Run, tmp_path: Path) -> None:
        for share in (0, 0.13, 0.5, 0.77):
            self.train(tmp_path, stop_at=share * unbroken.record.step)
        assert outcome(self.train(tmp_path)) == outcome(unbroken)

    @pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
    @pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
    def test_a_signal_loses_nothing(self, unbroken: Run, tmp_path: Path, name: str) -> None:
        steps, number = unbroken.record.step, getattr(signal, name)
        run = self.train(tmp_path, stop_at=steps // 3)
        arguments = map(str, (tmp_path, 2 * steps // 3, int(number), *self.imports))
        status = subprocess.run([sys.executable, "-c", _SIGNAL_SELF, *arguments]).returncode
        assert status == (-number if name == "SIGKILL" else 128 + number)
        assert run.record.status == "interrupted"
        assert outcome(seqrl_cli.resume(tmp_path, imports=self.imports)) == outcome(unbroken)

    def test_a_full_disk_at_any_write_loses_nothing(self, unbroken: Run, tmp_path: Path) -> None:
        self.train(tmp_path, stop_at=9 * unbroken.record.step // 10)
        for room in itertools.count():
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(os, "fsync", _fails_after(room))
                try:
                    run = self.train(tmp_path)
                    break
                except seqrl_cli.RunFailed as error:
                    assert "No space left" in str(error)
        assert outcome(run) == outcome(unbroken)

    def test_a_damaged_best_checkpoint_is_rebuilt(self, unbroken: Run, tmp_path: Path) -> None:
        run = seqrl_cli.load(shutil.copytree(unbroken.path, tmp_path / "run"))
        os.truncate(run.directory.checkpoint("best"), 100)
        with pytest.raises(seqrl_cli.InputError, match="is damaged"):
            run.evaluate()
        assert outcome(self.train(run.path)) == outcome(unbroken)

    def test_a_raised_budget_keeps_what_was_done(self, unbroken: Run, tmp_path: Path) -> None:
        shutil.copytree(unbroken.path, tmp_path / "run")
        budget = unbroken.record.step * 5 // 4 + 1
        longer = self.train(tmp_path / "run", None, **{"train.steps": budget})
        assert longer.metrics[: len(unbroken.metrics)] == unbroken.metrics
        assert longer.record.step == budget or longer.record.stopped_by
        assert longer.config.replace({"train.steps": unbroken.config.train.steps}) == unbroken.config

    def test_divergence_fails_the_run_and_keeps_a_checkpoint(self, tmp_path: Path) -> None:
        if self.diverging is None:
            pytest.skip("this trainer has no loss that can overflow")
        with pytest.raises(seqrl_cli.RunFailed, match=r"NaN or infinite at step \d+"):
            self.train(tmp_path, None, **self.diverging)
        run = seqrl_cli.load(tmp_path)
        assert run.record.status == "failed"
        arrays = load_file(run.directory.checkpoint("last"))
        for name, array in arrays.items():
            assert "weights" not in name or not np.isnan(array).any()

    def test_a_moved_run_predicts_and_draws(self, unbroken: Run, tmp_path: Path) -> None:
        from seqrl_cli.sweeps.pictures import plot

        expected = str(unbroken.predict(self.sample_input))
        moved = Path(shutil.move(unbroken.path, tmp_path / "moved"))
        try:
            assert str(seqrl_cli.load(moved).predict(self.sample_input)) == expected
            assert all(path.stat().st_size for path in plot([moved], "svg", None))
        finally:
            shutil.move(moved, unbroken.path)  # The other tests share it.


def _training_only(run: Run) -> tuple[Any, ...]:
    arrays = load_file(run.directory.checkpoint("last"))
    state = {name: array.tobytes() for name, array in _without(arrays, "runner/").items()}
    rows = []
    for row in run.metrics:
        rows.append({name: value for name, value in row.items() if name.startswith("train/")})
    return state, json.dumps([row for row in rows if row])


def _fails_after(calls: int) -> Any:
    counter = itertools.count()

    def fsync(descriptor: int) -> None:
        if next(counter) >= calls:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return fsync
