"""From a config and its axes to frozen trials. Their run directories are a sweep's only state."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqrl_cli.config.document import Node, overridden, read_config
from seqrl_cli.config.reading import whole_number_keys
from seqrl_cli.config.scalars import typed_value
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError, State
from seqrl_cli.runner.imports import load_imports
from seqrl_cli.runner.parents import hand_over, with_parent
from seqrl_cli.runner.plugins import build_trainer, find_plugin, settings_from, trainer_names
from seqrl_cli.runner.provenance import data_files, hash_of, new_record
from seqrl_cli.store.directory import RunDirectory, safe_name
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.store.writer import claim
from seqrl_cli.sweeps import axes

Trials = dict[int, RunDirectory]


@dataclass(frozen=True)
class Plan:
    """A config, and the values to try in it."""

    document: Node
    axes: axes.Axes
    samples: int
    whole_keys: set[str]

    @classmethod
    def read(cls, config: Path, words: list[str], samples: int | None) -> Plan:
        document = read_config(config)
        swept = axes.from_block(document.entries().get("sweep", Node({}, ""))) | axes.from_words(words)
        given = swept.pop("samples", [Node(str(axes.DEFAULT_SAMPLES), "")])
        count: Any = samples or (isinstance(given, list) and typed_value(str(given[0].value), False, [int]))
        if type(count) is not int or count < 1:
            raise InputError("sweep.samples should be a whole number, 1 or more")
        trainer = document.entries().get("trainer", document).value
        whole_keys: set[str] = set()
        if trainer in trainer_names():  # An unknown one is reported when the first trial is read.
            whole_keys = whole_number_keys(find_plugin(str(trainer)).settings)
        return cls(document, swept, count, whole_keys)

    def settings_at(self, point: dict[str, Node]) -> Settings:
        """One thread each is the default, since trials share the cores."""
        settings = settings_from(overridden(self.document, point)).fill({"threads": 1})
        varied = [key for key, axis in self.axes.items() if not axes.is_single(axis)]
        return settings.as_a_candidate(varied)

    def all_settings(self) -> list[Settings]:
        return [
            self.settings_at(point) for point in axes.combinations(self.axes, self.samples, self.whole_keys)
        ]


def sweep_directory(config: Path, out: Path | None) -> SweepDirectory:
    return SweepDirectory(out or Path("runs", f"{safe_name(config.stem)}-sweep"))


def open_sweep(
    config: Path, words: list[str], out: Path | None, samples: int | None, imports: list[str]
) -> tuple[SweepDirectory, Trials]:
    """The trials that a config asks for, frozen if they are new; or those of a sweep directory."""
    import_hashes = load_imports(imports)
    if not config.is_dir():
        sweep = sweep_directory(config, out)
        return sweep, freeze(Plan.read(config, words, samples).all_settings(), sweep, import_hashes)
    if words or out or samples:
        raise InputError(
            f"the trials in {config} are frozen; to widen the sweep, give its config with --out {config}"
        )
    trials = {
        number: run for number, run in SweepDirectory(config).trials().items() if not run.record().pruned
    }
    if not trials:
        raise InputError(f"{config} holds no trials; give a config to make some")
    return SweepDirectory(config), trials


def freeze(planned: list[Settings], sweep: SweepDirectory, import_hashes: dict[str, str]) -> Trials:
    """Check every new trial, and only then give each a directory and the next free number."""
    sweep.require_sweep_or_vacant()
    hashes: dict[tuple[Path, ...], str] = {}
    by_name = {_name(settings, import_hashes, hashes): settings for settings in planned}
    checked: dict[str, tuple[Settings, State | None]] = {}
    fresh = {}
    for name, settings in by_name.items():
        if not sweep.trial(name).is_run():
            # Seeds differ in nothing that can be wrong, so one check serves them all.
            family = name.rpartition("-seed")[0]
            if family not in checked:
                checked[family] = _checked(settings)
            resolved, about_parent = checked[family]
            fresh[name] = resolved.replace({"seed": settings.seed, "device": settings.device}), about_parent
    with sweep.locked():
        numbers = {directory.path.name: number for number, directory in sweep.trials().items()}
        following = max(numbers.values(), default=-1) + 1
        for name, (resolved, about_parent) in fresh.items():
            if name in numbers:
                continue
            record = new_record(by_name[name], resolved, import_hashes, _data_hashes(resolved, hashes))
            record.status = "interrupted"
            record.parent = about_parent
            record.trial = numbers[name] = following
            following += 1
            with claim(sweep.trial(name)) as writer:
                writer.describe(resolved, record)
    trials = {numbers[name]: sweep.trial(name) for name in by_name if name in numbers}
    return dict(sorted(trials.items()))


def _checked(settings: Settings) -> tuple[Settings, State | None]:
    """Resolved, with what the record says of a parent. The GPU that it names may be another machine's."""
    settings, parent = with_parent(settings.replace({"device": "cpu"}))
    trainer, resolved = build_trainer(settings)
    hand_over(trainer, parent)
    return resolved, parent.about if parent else None


def _data_hashes(settings: Settings, known: dict[tuple[Path, ...], str]) -> dict[str, str]:
    files = {key: tuple(paths) for key, paths in data_files(settings).items()}
    known |= {paths: hash_of(key, list(paths)) for key, paths in files.items() if paths not in known}
    return {key: known[paths] for key, paths in files.items()}


def _name(settings: Settings, imported: dict[str, str], hashes: dict[tuple[Path, ...], str]) -> str:
    """It depends on what decides the result, and not on which keys were swept or where the data is."""
    values = dict(settings.leaves()) | _data_hashes(settings, hashes) | {"imports": imported}
    for key in "seed", "device", "train.checkpoint_seconds", "train.tensorboard":
        del values[key]
    digest = hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
    return f"{digest[:10]}-seed{settings.seed}"
