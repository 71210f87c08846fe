"""Finding and reading run directories."""

import itertools
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from seqrl_cli.contract import InputError, Metrics, State, log
from seqrl_cli.store.lock import LOCK, WriterLock

FORMAT = 2
Status = Literal["running", "finished", "interrupted", "failed"]
Checkpoint = Literal["best", "last"]
_NUMBERS = {int, float, bool, type(None)}


class Record(BaseModel):
    """run.json."""

    model_config = ConfigDict(defer_build=True, strict=True)

    format: int = FORMAT
    trainer: str
    status: Status = "running"
    step: int = 0
    stopped_by: str | None = None
    """What ended a finished run, if it was not the budget."""
    error: str | None = None
    best_step: int | None = None
    validation: dict[str, float | None] = {}
    """The best checkpoint's validation metrics, the deciding one first."""
    validation_higher_is_better: bool | None = None
    higher_is_better: bool = False
    scores: dict[str, float | None] = {}
    baselines: dict[str, dict[str, float | None]] = {}
    notes: list[str] = []
    warnings: list[str] = []
    """What a reader must know before trusting the scores."""
    test_warnings: list[str] = []
    """Those of them that came from the final test, and go when training continues."""
    artefacts: list[str] | None = None
    """The tables that its final tests wrote. None before the first, and in format 1."""
    device: str | None = None
    """Where it last trained, which is what `device: auto` chose."""
    parent: dict[str, Any] | None = None
    """The run that it started from: its `path`, `fingerprint` and best `step`, and the keys `inherited`."""
    pruned: bool = False
    """Whether a search has set it aside unfinished."""
    trial: int | None = None
    """Its number in a sweep."""
    settings: dict[str, Any] = {}
    """config.yaml by dotted key, so that comparing thousands of runs parses no YAML."""
    automatic: list[str] = []
    """The keys of config.yaml that seqrl worked out, rather than the user."""
    fingerprint: str = ""
    """A hash of what decides the weights. The checkpoints carry it too."""
    data_hashes: dict[str, str] = {}
    import_hashes: dict[str, str] = {}
    versions: dict[str, str] = {}
    command: list[str] = []
    git_commit: str | None = None


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def record_file(self) -> Path:
        return self.path / "run.json"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def log_file(self) -> Path:
        return self.path / "log.txt"

    @property
    def plots(self) -> Path:
        return self.path / "plots"

    def checkpoint(self, which: Checkpoint) -> Path:
        return self.path / "checkpoints" / f"{which}.safetensors"

    @property
    def parent_model(self) -> Path:
        return self.path / "checkpoints" / "parent.safetensors"

    def data_copy(self, key: str) -> Path:
        """Where data that was given in memory is kept."""
        return self.path / f"{safe_name(key)}.parquet"

    def is_run(self) -> bool:
        return self.record_file.is_file()

    def is_vacant(self) -> bool:
        """Absent, empty, or left by a start that was killed before it had a run.json."""
        if not self.path.is_dir():
            return not self.path.exists()
        names = set(os.listdir(self.path))  # noqa: PTH208
        visible = {name for name in names if not name.startswith(".")}
        strangers = {name for name in visible if name != self.config.name and not name.startswith("data.")}
        was_started = LOCK in names and not strangers
        return not names or was_started

    def record(self) -> Record:
        if not self.is_run():
            raise InputError(f"{self.path} is not a run: it has no run.json; `seqrl ls` lists runs")
        try:
            fields = json.loads(self.record_file.read_bytes())
            if fields["format"] > FORMAT:
                raise InputError(
                    f"{self.path} has run format {fields['format']}, and this seqrl reads up to "
                    f"format {FORMAT}; upgrade seqrl"
                )
            return Record(**fields)
        except ValidationError, ValueError, TypeError, KeyError, RecursionError:
            raise InputError(f"{self.record_file} is damaged; restore it from a copy") from None

    def live_record(self) -> Record:
        """The record, corrected for a writer that was killed before it could say so."""
        record = self.record()
        if record.status == "running" and not WriterLock(self.path).is_held():
            record = self.record()  # It may have just finished.
            record.status = "interrupted" if record.status == "running" else record.status
        return record

    def metrics(self) -> list[Metrics]:
        """The rows so far. A last line without its end is still being written, and is left."""
        text = self.metrics_file.read_bytes() if self.metrics_file.is_file() else b""
        lines = text.split(b"\n")[:-1]
        return [self.parse_row(line, number) for number, line in enumerate(lines, 1)]

    def latest_step(self) -> int:
        """How far training has got, from the end of the metrics alone."""
        try:
            with self.metrics_file.open("rb") as file:
                file.seek(max(0, self.metrics_file.stat().st_size - 4096))
                return int(re.findall(rb'\{"step": (\d+),', file.read())[-1])
        except OSError, IndexError:
            return 0

    def parse_row(self, line: bytes, number: int) -> dict[str, Any]:
        try:
            row = json.loads(line)
            if 0 <= row["step"] < 2**63 and _NUMBERS.issuperset(map(type, row.values())):
                return row
        except ValueError, TypeError, KeyError, RecursionError:
            pass
        raise InputError(f"{self.metrics_file}, line {number} is damaged; delete that line")

    def state(self, which: Checkpoint, only: str | None = None) -> State:
        """A checkpoint's content, or just its entry `only`; and in any case its "format"."""
        from seqrl_cli.store.checkpoints import read_state

        path = self.checkpoint(which)
        try:
            state = read_state(path, only)
            if state.pop("fingerprint", "") not in ("", self.record().fingerprint):
                raise InputError(f"{path} belongs to another run")
        except InputError as error:
            repair = "`seqrl resume` rebuilds it" if which == "best" else "restore it from a copy"
            raise InputError(f"{error}; {repair}") from None
        return {"format": 1} | state

    def model_state(self, which: Checkpoint) -> State:
        """A checkpoint's "model" and "format"."""
        state = self.state(which, only="model") if self.checkpoint(which).is_file() else {}
        if "model" not in state:
            raise InputError(f"{self.path} has no {which} model; `seqrl resume` continues the run")
        return state

    @contextmanager
    def unpacking(self, which: Checkpoint) -> Iterator[None]:
        """For the code that takes a checkpoint's content on trust."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{self.checkpoint(which)} does not match config.yaml ({error!r}); "
                "restore the run from a copy"
            ) from error

    def refuse_links(self) -> None:
        """Writing through a link in someone else's run could change a file outside it."""
        for folder in filter(Path.is_dir, (self.path, self.checkpoint("last").parent, self.plots)):
            for path in folder.iterdir():
                if path.is_symlink() or not (path.is_file() or path.is_dir()):
                    raise InputError(f"{path} is a link or a device; put an ordinary file there")


def new_directory(parent: Path, label: str) -> RunDirectory:
    """Making a directory either succeeds or finds it taken, so simultaneous starts never share."""
    stem = f"{safe_name(label)}-{time.strftime('%Y%m%d-%H%M%S')}"
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        path = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir()
            break
        except FileExistsError:
            continue
    return RunDirectory(path)


def safe_name(label: str) -> str:
    return re.sub(r"[^\w.]+", "-", label).strip("-.")[:50] or "run"


def readable_records(directories: Iterable[RunDirectory]) -> dict[RunDirectory, Record]:
    """One damaged run must not stand in the way of the others."""
    records = {}
    for directory in directories:
        try:
            records[directory] = directory.live_record()
        except (InputError, OSError) as error:
            log.warning("%s", error)
    return records


def find_runs(root: Path) -> Iterator[RunDirectory]:
    """Every run at or below `root`, in order of name."""
    for folder, folders, files in os.walk(root):
        if "run.json" in files:
            folders.clear()
            yield RunDirectory(Path(folder))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
