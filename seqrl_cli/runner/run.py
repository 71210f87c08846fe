"""A stored run, seen from Python."""

import os
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqrl_cli.config.document import Overrides, read_overrides
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Evaluation, InputError, Metrics, Model
from seqrl_cli.numerics.machine import limited_threads
from seqrl_cli.runner.conformance import check_model, check_predictions
from seqrl_cli.runner.imports import Imports, load_imports
from seqrl_cli.runner.migration import current_state, stored_settings
from seqrl_cli.runner.outputs import refuse_sources_of, write_gif, write_output
from seqrl_cli.runner.plugins import build_model, find_plugin, read_data
from seqrl_cli.runner.provenance import data_files, edits, require_same_data
from seqrl_cli.runner.scoring import score
from seqrl_cli.store.directory import Checkpoint, Record, RunDirectory

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from seqrl_cli.rl.agent import Agent

_USE_KEYS = ("eval", "data", "env", "device", "threads")
"""What can be set for using a model, as opposed to training it."""


def load(run: str | os.PathLike[str], *, imports: Imports = ()) -> "Run":
    """Open a run, finished or not.

    Args:
        run: its directory.
        imports: files or modules that register the environments or trainers that it needs.
    """
    load_imports(imports)
    return Run(run)


class Run:
    """A run directory. Its methods share two arguments.

    Args:
        overrides: settings to change for this call, as a dictionary or as `key=value` words.
            Only `eval`, `data`, `env`, `device` and `threads` can change after training.
        checkpoint: "best" for the model that validated best, or "last" for the latest.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.directory = RunDirectory(self.path)
        self.directory.record()
        self._loaded: tuple[Any, Model, int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}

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
        record = self.directory.record()
        try:
            settings = stored_settings(path, record.trainer)
        except InputError as error:
            raise InputError(f"cannot open the run {self.path}: {error}") from None
        if found := edits(settings, record):
            raise InputError(
                f"{path} has changed since the run began: {'; '.join(found[:3])}. "
                "Undo that, or restore it from a copy"
            )
        return self._with_own_copies(settings)

    def _with_own_copies(self, settings: Settings, overridden: Container[str] = ()) -> Settings:
        """The copy of a DataFrame is in the run, wherever that has moved to."""
        values = dict(settings.leaves())
        copies = {}
        for key in data_files(settings):
            if key in overridden:  # It may be another run's copy, which has the same name.
                continue
            copy = self.directory.data_copy(key).absolute()
            names_a_copy = isinstance(values[key], Path) and values[key].name == copy.name
            if names_a_copy and copy.is_file():
                copies[key] = copy
        return settings.replace(copies)

    @property
    def record(self) -> Record:
        """The content of run.json: status, step, scores, baselines and so on."""
        return self.directory.live_record()

    @property
    def metrics(self) -> list[Metrics]:
        """The rows of metrics.jsonl."""
        return self.directory.metrics()

    def evaluate(self, overrides: Overrides = (), checkpoint: Checkpoint = "best") -> Evaluation:
        """Score the model beside its baselines. `overrides` may name new data, as a path or a DataFrame."""
        self._require_same_data(overrides)
        settings = self.settings_for_use(overrides)
        evaluation = self.score(checkpoint, settings, read_data(settings))
        record = self.directory.record()
        from_training = [warning for warning in record.warnings if warning not in record.test_warnings]
        return replace(evaluation, warnings=list(dict.fromkeys(from_training + evaluation.warnings)))

    def predict(
        self, source: Any = None, overrides: Overrides = (), checkpoint: Checkpoint = "best"
    ) -> "DataFrame | list[str]":
        """Apply the model, which stays loaded between calls.

        Args:
            source: a path, an open binary file, a DataFrame, a dictionary of columns, rows of numbers,
                or texts. A DataFrame keeps its index. With None, a forecaster goes on from its training data.
        """
        model, threads = self.model(checkpoint, overrides)
        with limited_threads(threads):
            check_model(model, "predict")
            predictions = model.predict(source)
        check_predictions(predictions)
        return predictions

    def export(self, path: str | os.PathLike[str], checkpoint: Checkpoint = "best") -> None:
        """Write an agent or a perceptron as one ONNX file, at `path`."""
        path = Path(path)
        if path.suffix.lower() != ".onnx":
            raise InputError(f"{path}: export writes ONNX; give a name that ends in .onnx")
        model, _ = self.model(checkpoint)
        if not hasattr(model, "export"):
            table = self.path / "coefficients.csv"
            way = (
                f"{table} has the whole model, as docs/export.md explains"
                if table.is_file()
                else "use `seqrl predict`, or `seqrl_cli.load(RUN).predict` in Python"
            )
            raise InputError(f"only neural agents and perceptrons can be exported; {way}")
        refuse_sources_of(self, path, ())
        write_output(path, [model.export()])

    def agent(self, overrides: Overrides = (), checkpoint: Checkpoint = "best") -> "Agent":
        """The policy, with `act(observation, info=None)` and `reset()`, for a loop of your own."""
        model, _ = self.model(checkpoint, overrides)
        if not hasattr(model, "agent"):
            raise InputError(f"{self.path} does not play an environment, so it has no agent; use predict")
        return model.agent()

    def record_video(self, path: Path, overrides: Overrides = (), checkpoint: Checkpoint = "best") -> None:
        """Save the first test episode as a GIF, at `path`."""
        model, threads = self.model(checkpoint, overrides)
        if not hasattr(model, "video") or Path(path).suffix.lower() != ".gif":
            raise InputError("--video needs a run that plays an environment, and a name that ends in .gif")
        refuse_sources_of(self, Path(path), overrides)
        with limited_threads(threads):
            write_gif(Path(path), model.video())

    def figures(self, series: Sequence[str] = ()) -> dict[str, "Figure"]:
        """The best model's own pictures, by name. `series` are the ids that a forecaster draws."""
        if series and "eval.series" not in dict(self.config.leaves()):
            raise InputError(f"--series is for forecasts, and {self.path} is a run of {self.config.trainer}")
        self._require_same_data(())
        model, threads = self.model("best", {"eval.series": list(series)} if series else ())
        data = read_data(self.config)
        with limited_threads(threads):
            check_model(model, "figures")
            return model.figures(*data)

    def score(self, checkpoint: Checkpoint, settings: Settings, data: tuple[Any, ...]) -> Evaluation:
        """Score a checkpoint on data that has been read already."""
        model = self._model(checkpoint, settings)
        with limited_threads(settings.threads):
            return score(model, data, find_plugin(settings.trainer))

    def model(self, checkpoint: Checkpoint, overrides: Overrides = ()) -> tuple[Model, int]:
        """The model, and the number of threads to use it with."""
        file = self.directory.checkpoint(checkpoint)
        version = None  # Training may go on, and write a newer model.
        if file.is_file():
            status = file.stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns
        key = checkpoint, version, read_overrides(overrides)
        if self._loaded is None or self._loaded[0] != key:
            settings = self.settings_for_use(overrides)
            self._loaded = key, self._model(checkpoint, settings), settings.threads
        _, model, threads = self._loaded
        return model, threads

    def settings_for_use(self, overrides: Overrides) -> Settings:
        keys = read_overrides(overrides)
        for key in keys:
            if key.partition(".")[0] not in _USE_KEYS:
                raise InputError(f"{key} cannot change after training; only {', '.join(_USE_KEYS)} can")
        settings = self.settings_with(overrides)
        if settings.device == "cpu" or "device" in keys:
            return settings
        return settings.replace({"device": "auto"})  # A model from a GPU needs none to be used.

    def settings_with(self, overrides: Overrides) -> Settings:
        stored = self.config
        if not overrides:
            return stored
        settings = stored_settings(self.directory.config, stored.trainer, overrides)
        return self._with_own_copies(settings, overridden=read_overrides(overrides))

    def _model(self, checkpoint: Checkpoint, settings: Settings) -> Model:
        stored = self.directory.model_state(checkpoint)
        with self.directory.unpacking(checkpoint):
            state = current_state(self.config, stored)
            return build_model(settings, state["model"])

    def _require_same_data(self, overrides: Overrides) -> None:
        names_new_data = data_files(self.config).keys() & read_overrides(overrides).keys()
        if not names_new_data:
            way_out = "to score the run on it as new data, give {key}={path}"
            require_same_data(self.config, self.directory.record(), way_out)
