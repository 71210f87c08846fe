"""A sweep's directory: its trials, and two small files that hold no results."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from seqrl_cli.contract import InputError
from seqrl_cli.store.directory import RunDirectory

LOCK = ".sweep"


@dataclass(frozen=True)
class SweepDirectory:
    path: Path

    def trial(self, name: str) -> RunDirectory:
        return RunDirectory(self.path / name)

    def trials(self) -> dict[int, RunDirectory]:
        folders = (
            [path for path in self.path.iterdir() if not path.is_symlink()]
            if self.path.is_dir()
            else []
        )
        numbers = {run: run.record().trial for run in map(RunDirectory, folders) if run.is_run()}
        return dict(sorted((number, run) for run, number in numbers.items() if number is not None))

    def require_sweep_or_vacant(self) -> None:
        if not (
            RunDirectory(self.path).is_vacant() or (self.path / LOCK).exists() or self.trials()
        ):
            raise InputError(
                f"{self.path} is not a sweep, and not an empty folder; choose another --out"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For numbering trials, which the tasks of a job array may all try at once."""
        self.path.mkdir(parents=True, exist_ok=True)
        RunDirectory(self.path).refuse_links()
        with FileLock(self.path / LOCK, preserve_lock_file=True):
            yield

    @contextmanager
    def go_on_file(self) -> Iterator[Path]:
        """Workers on any host can see it, and stop when it is gone."""
        path = self.path.absolute() / f".running-{uuid.uuid4().hex}"
        path.touch()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)
