"""A stored run, seen from Python."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqrl_cli.config.document import Overrides, read_overrides
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Evaluation, InputError, Metrics, Model
from seqrl_cli.numerics.machine import limited_threads
from seqrl_cli.runner.imports import Imports, load_imports
from seqrl_cli.runner.plugins import build_model, load_settings
from seqrl_cli.runner.provenance import data_files, edits, hash_of
from seqrl_cli.store.directory import Checkpoint, Record, RunDirectory

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_USE_KEYS = ("eval", "data", "env", "device", "threads")
"""What can be set for using a model, as opposed to training it."""


def load(run: str | os.PathLike[str], *, imports: Imports = ()) -> "Run":
    load_imports(imports)
    return Run(run)


class Run:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.directory = RunDirectory(self.path)
        self.directory.record()

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def config(self) -> Settings:
        """The resolved settings."""
        path = self.directory.config
        if not path.is_file():
            raise InputError(f"{path} is missing; restore it from a copy")
        try:
            settings = load_settings(path)
        except InputError as error:
            raise InputError(f"cannot open the run {self.path}: {error}") from None
        if found := edits(settings, self.directory.record()):
            raise InputError(
                f"{path} has changed since the run began: {'; '.join(found[:3])}. "
                "Undo that, or restore it from a copy"
            )
        return settings

    @property
    def record(self) -> Record:
        """The content of run.json: status, step, scores, baselines and so on."""
        return self.directory.live_record()

    @property
    def metrics(self) -> list[Metrics]:
        """The rows of metrics.jsonl."""
        return self.directory.metrics()

    def evaluate(self, overrides: Overrides = (), checkpoint: Checkpoint = "best") -> Evaluation:
        """Score the model beside its baselines, on new data if the overrides name some."""
        self._require_same_data(overrides)
        return self.evaluate_checkpoint(checkpoint, overrides)

    def predict(
        self, source: Any = None, overrides: Overrides = (), checkpoint: Checkpoint = "best"
    ) -> "DataFrame | list[str]":
        """Apply the model to a file, a DataFrame, an array or a list of texts."""
        model, threads = self.model(checkpoint, overrides)
        with limited_threads(threads):
            return model.predict(source)

    def record_video(self, path: Path, overrides: Overrides = (), checkpoint: Checkpoint = "best") -> None:
        """Save the first test episode as a GIF."""
        model, threads = self.model(checkpoint, overrides)
        if not hasattr(model, "video") or Path(path).suffix.lower() != ".gif":
            raise InputError("--video needs a run that plays an environment, and a name that ends in .gif")
        with limited_threads(threads):
            frames = model.video()
            first = next(frames)
            first.save(path, save_all=True, append_images=frames, loop=0, duration=first.info["duration"])

    def figures(self) -> dict[str, "Figure"]:
        """The best model's own pictures, by name."""
        self._require_same_data(())
        model, threads = self.model("best")
        with limited_threads(threads):
            return model.figures()

    def evaluate_checkpoint(self, checkpoint: Checkpoint, overrides: Overrides = ()) -> Evaluation:
        model, threads = self.model(checkpoint, overrides)
        with limited_threads(threads):
            return model.evaluate()

    def model(self, checkpoint: Checkpoint, overrides: Overrides = ()) -> tuple[Model, int]:
        """The model, and the number of threads to use it with."""
        for key in read_overrides(overrides):
            if key.partition(".")[0] not in _USE_KEYS:
                raise InputError(f"{key} cannot change after training; only {', '.join(_USE_KEYS)} can")
        settings = self.settings_with(overrides)
        state = self.directory.model_state(checkpoint)
        with self.directory.unpacking(checkpoint):
            return build_model(settings, state), settings.threads or 1

    def settings_with(self, overrides: Overrides) -> Settings:
        stored = self.config
        return load_settings(self.directory.config, overrides) if overrides else stored

    def _require_same_data(self, overrides: Overrides) -> None:
        """A changed file would be split anew, and score the model on rows that it has seen."""
        files, hashes = data_files(self.config), self.directory.record().data_hashes
        if files.keys() & read_overrides(overrides).keys():
            return
        for key, paths in files.items():
            if hash_of(key, paths) != hashes.get(key):
                raise InputError(
                    f"{paths[0]} has changed since {self.path} was trained; "
                    f"to score the run on it as new data, give {key}={paths[0]}"
                )
