"""A sweep's directory: its trials, a copy of the best one's config, and two small files for locking."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from seqrl_cli.contract import InputError
from seqrl_cli.store.directory import RunDirectory, readable_records
from seqrl_cli.store.files import write_whole
from seqrl_cli.store.lock import taking_turns

LOCK = ".sweep"


@dataclass(frozen=True)
class SweepDirectory:
    path: Path

    def trial(self, name: str) -> RunDirectory:
        return RunDirectory(self.path / name)

    def trials(self) -> dict[int, RunDirectory]:
        if not self.path.is_dir():
            return {}
        paths = sorted(self.path.iterdir())
        folders = [RunDirectory(path) for path in paths if not path.is_symlink()]
        records = readable_records(folder for folder in folders if folder.is_run())
        trials: dict[int, RunDirectory] = {}
        for run, record in records.items():
            if record.trial is not None and trials.setdefault(record.trial, run) != run:
                raise InputError(
                    f"{run.path} and {trials[record.trial].path} are both trial {record.trial}; "
                    "move one of them out of the sweep"
                )
        return dict(sorted(trials.items()))

    def require_sweep_or_vacant(self) -> None:
        is_marked = (self.path / LOCK).exists()
        if not (is_marked or RunDirectory(self.path).is_vacant() or self.trials()):
            raise InputError(f"{self.path} is not a sweep, and not an empty folder; choose another --out")

    def keep_as_best(self, trial: Path) -> None:
        write_whole(self.path / "best.yaml", [RunDirectory(trial).config.read_bytes()])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For numbering trials, which the tasks of a job array may all try at once."""
        self.path.mkdir(parents=True, exist_ok=True)
        RunDirectory(self.path).refuse_links()
        with taking_turns(self.path / LOCK):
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
