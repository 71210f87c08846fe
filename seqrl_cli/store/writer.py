"""Writing to a run directory, in an order that survives a kill at any moment."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seqrl_cli.config.settings import Settings
from seqrl_cli.config.writing import to_yaml
from seqrl_cli.contract import InputError, Metrics, State
from seqrl_cli.store.checkpoints import write_state
from seqrl_cli.store.directory import FORMAT, Checkpoint, Record, RunDirectory, safe_name
from seqrl_cli.store.files import plain, replacing, strict_json
from seqrl_cli.store.lock import WriterLock


@contextmanager
def claim(directory: RunDirectory) -> Iterator[RunWriter]:
    """Become the run's only writer."""
    directory.path.mkdir(parents=True, exist_ok=True)
    directory.refuse_links()
    with WriterLock(directory.path) as lock:
        yield RunWriter(directory, lock)


class RunWriter:
    def __init__(self, directory: RunDirectory, lock: WriterLock) -> None:
        self.directory = directory
        self.lock = lock
        self.mirror: Any = None
        self.fingerprint = ""

    def describe(self, settings: Settings, record: Record) -> None:
        """Write config.yaml and run.json. A directory counts as a run only once it has both."""
        record.settings = plain(dict(settings.leaves()))
        record.format = FORMAT
        self.fingerprint = record.fingerprint
        if self.directory.is_run():  # First say that it is unfinished, then raise its budget.
            self.write_record(record)
        self._write(self.directory.config, to_yaml(settings).encode())
        self.write_record(record)

    def mirror_to_tensorboard(self, rows: list[Metrics]) -> None:
        from seqrl_cli.store.tensorboard import Mirror

        self.mirror = Mirror(self.directory.path, rows)

    def write_record(self, record: Record) -> None:
        self._write(self.directory.record_file, f"{strict_json(record.model_dump(), 2)}\n".encode())

    def write_artefact(self, name: str, content: bytes) -> None:
        self._write(self.directory.path / safe_name(name), content)

    def append_metrics(self, row: Metrics) -> None:
        self.lock.confirm()
        with self.directory.metrics_file.open("ab") as file:
            file.write(f"{strict_json(row)}\n".encode())
        if self.mirror:
            self.mirror.append([row])

    def write_checkpoint(self, which: Checkpoint, state: State) -> None:
        # Rows go to disk first: a checkpoint must never be ahead of them.
        with self.directory.metrics_file.open("ab") as file:
            os.fsync(file.fileno())
        target = self.directory.checkpoint(which)
        target.parent.mkdir(exist_ok=True)
        self.directory.plots.mkdir(exist_ok=True)
        with replacing(target, self.directory.path) as partial:
            write_state(state | {"fingerprint": self.fingerprint, "format": FORMAT}, partial)
            self.lock.confirm()

    def write_parent(self, model: State) -> None:
        self.directory.parent_model.parent.mkdir(exist_ok=True)
        with replacing(self.directory.parent_model, self.directory.path) as partial:
            write_state(model, partial)
            self.lock.confirm()

    def keep_data(self, key: str, source: Path) -> Path:
        copy = self.directory.data_copy(key).absolute()
        self._write(copy, source.read_bytes())
        return copy

    def last_checkpoint(self, record: Record) -> State | None:
        path = self.directory.checkpoint("last")
        if path.is_file():
            return self.directory.state("last")
        if record.step > 0:
            raise InputError(
                f"{path} is missing, so the run cannot continue; restore it from a copy, or "
                f"train {self.directory.config} again as a new run"
            )
        return None

    def rewind_metrics(self, step: int) -> list[Metrics]:
        """Drop the rows after `step`, which training is about to write again. Return the rest."""
        rows: list[Metrics] = []
        with self.directory.metrics_file.open("ab+") as file:
            file.seek(0)
            size = 0
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                row = self.directory.parse_row(line, number)
                if row["step"] > step:
                    break
                rows.append(row)
                size += len(line)
            file.truncate(size)
        return rows

    def log(self, message: str) -> None:
        # A full disk is reported by the write that matters, not once for each message.
        path = self.directory.log_file
        with suppress(OSError), path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n")

    def _write(self, target: Path, content: bytes) -> None:
        with replacing(target, self.directory.path) as partial:
            partial.write_bytes(content)
            self.lock.confirm()
