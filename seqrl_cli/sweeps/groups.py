"""Runs that differ only in their seed belong together."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError, log
from seqrl_cli.store.directory import Record, RunDirectory, find_runs, readable_records
from seqrl_cli.store.files import plain

INCIDENTAL = {
    "seed",
    "name",
    "device",
    "threads",
    "train.checkpoint_seconds",
    "train.log_every",
    "train.tensorboard",
}


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]
    """Those that the user set differently in another group."""
    runs: dict[RunDirectory, Record]
    own_label: str | None = None

    @property
    def first(self) -> Record:
        return next(iter(self.runs.values()))

    @property
    def first_directory(self) -> RunDirectory:
        return next(iter(self.runs))

    @property
    def label(self) -> str:
        if self.own_label:
            return self.own_label
        shown = (
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in self.settings.items()
        )
        settings = self.first.settings
        place = f" on {settings['env.id']}" if settings.get("env.id") else ""
        return " ".join(shown) or str(settings.get("name") or self.first.trainer + place)

    @property
    def finished(self) -> list[Record]:
        return [record for record in self.runs.values() if record.status == "finished" and record.scores]


def is_one_run(groups: list[Group]) -> bool:
    return len(groups) == 1 and len(groups[0].runs) == 1


def in_common(dictionaries: list[dict[str, Any]]) -> dict[str, Any]:
    """The entries that they all have, with the same value."""
    first, *others = dictionaries
    shared = {}
    for key, value in first.items():
        if all(other.get(key) == value for other in others):
            shared[key] = value
    return shared


def runs_in(paths: Iterable[Path]) -> list[RunDirectory]:
    found: dict[Path, RunDirectory] = {}
    for path in paths:
        if not (inside := list(find_runs(path))):
            raise InputError(f"there is no run at or under {path}; `seqrl ls` lists runs")
        found |= {directory.path.resolve(): directory for directory in inside}
    return list(found.values())


def group_runs(directories: Iterable[RunDirectory]) -> list[Group]:
    if not (records := readable_records(directories)):
        raise InputError("there is no run that can be read")
    members: dict[str, dict[RunDirectory, Record]] = {}
    for directory, record in sorted(records.items(), key=lambda item: item[1].trial or 0):
        identity = json.dumps(_identity(record), sort_keys=True)
        members.setdefault(identity, {})[directory] = record
    firsts = [next(iter(runs.values())) for runs in members.values()]
    keys = _telling_keys(firsts)
    groups = []
    for first, runs in zip(firsts, members.values(), strict=True):
        seeds = {str(record.settings.get("seed")) for record in runs.values()}
        if len(seeds) < len(runs):
            log.warning(f"{next(iter(runs)).path} and its like repeat a seed, so they are not independent")
        settings = {key: _shown(first, key) for key in keys if key in _identity(first)}
        groups.append(Group(settings, runs))
    return groups


def labelled(groups: list[Group], labels: Sequence[str]) -> list[Group]:
    """With the user's labels, in order. Runs that all have different names go by those."""
    names = [group.first.settings.get("name") for group in groups]
    if not labels and all(names) and len(set(names)) == len(groups):
        labels = list(map(str, names))
    if not labels:
        return groups
    if len(labels) != len(groups):
        own = "; ".join(group.label for group in groups[:20])
        raise InputError(f"--label: give one for each of the {len(groups)} groups, in this order: {own}")
    if len(set(labels)) < len(labels):
        raise InputError("--label: give each group a different one")
    return [replace(group, own_label=label) for group, label in zip(groups, labels, strict=True)]


def scored_on_last(groups: list[Group]) -> list[Group]:
    """With each finished run's scores taken again, from its last checkpoint."""
    from seqrl_cli.runner.run import Run

    def rescored(directory: RunDirectory, record: Record) -> Record:
        if record.status != "finished" or record.best_step == record.step:
            return record
        scores = Run(directory.path).evaluate(checkpoint="last").scores
        return record.model_copy(update={"scores": plain(scores)})

    return [
        replace(group, runs={run: rescored(run, record) for run, record in group.runs.items()})
        for group in groups
    ]


def world_of(record: Record) -> str:
    """The environment or the data. Scores from different ones are never pooled."""
    env = [record.settings.get(key) for key in ("env.id", "env.kwargs", "env.wrappers", "env.max_steps")]
    return json.dumps([env, record.data_hashes], sort_keys=True)


def _identity(record: Record) -> dict[str, Any]:
    """Data and imported code count by their content, so other data is never pooled."""
    imported = {f"import.{module}": digest[:8] for module, digest in record.import_hashes.items()}
    return (
        {key: value for key, value in record.settings.items() if key not in INCIDENTAL}
        | record.data_hashes
        | imported
    )


def _telling_keys(records: list[Record]) -> list[str]:
    """Keys with several values, less those that seqrl worked out from the others."""
    values: dict[tuple[str, str], set[str]] = {}
    chosen: set[str] = set()
    for record in records:
        identity = _identity(record)
        chosen |= identity.keys() - set(record.automatic)
        for key, value in identity.items():
            # Two trainers' methods differ throughout, and their names say so.
            scope = record.trainer if key.startswith(("model.", "train.", "validation.")) else ""
            values.setdefault((key, scope), set()).add(json.dumps(value, sort_keys=True))
    varied = [key for (key, _), found in values.items() if len(found) > 1]
    differing = list(dict.fromkeys(varied))
    return [key for key in differing if key in chosen] or differing


def _shown(record: Record, key: str) -> Any:
    if key not in record.data_hashes:
        return _identity(record)[key]
    files = record.settings.get(key)
    first_file = files[0] if isinstance(files, list) else files
    name = Path(str(first_file)).name
    digest = record.data_hashes[key][:6]
    return f"{name}@{digest}"
