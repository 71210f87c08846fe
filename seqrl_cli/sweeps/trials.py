"""From a config and its axes to frozen trials. Their run directories are a sweep's only state."""

import hashlib
import json
from pathlib import Path
from typing import Any

from seqrl_cli.config.document import Node, overridden, read_config
from seqrl_cli.config.reading import whole_number_keys
from seqrl_cli.config.scalars import typed_value
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError
from seqrl_cli.runner.imports import load_imports
from seqrl_cli.runner.plugins import build_trainer, find_plugin, settings_from, trainer_names
from seqrl_cli.runner.provenance import data_files, hash_of, new_record
from seqrl_cli.store.directory import RunDirectory, safe_name
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.store.writer import claim
from seqrl_cli.sweeps import axes

Trials = dict[int, RunDirectory]


def open_sweep(
    config: Path, words: list[str], out: Path | None, samples: int | None, imports: list[str]
) -> tuple[SweepDirectory, Trials]:
    """The trials that a config asks for, frozen if they are new; or all those of a sweep directory."""
    import_hashes = load_imports(imports)
    if not config.is_dir():
        sweep = SweepDirectory(out or Path("runs", f"{safe_name(config.stem)}-sweep"))
        return sweep, freeze(plan(config, words, samples), sweep, import_hashes)
    if words or out or samples:
        raise InputError(
            f"the trials in {config} are frozen; to widen the sweep, give its config with --out {config}"
        )
    if not (trials := SweepDirectory(config).trials()):
        raise InputError(f"{config} holds no trials; give a config to make some")
    return SweepDirectory(config), trials


def plan(config: Path, words: list[str], samples: int | None) -> list[Settings]:
    """Every trial's settings. One thread each is the default, since trials share the cores."""
    document = read_config(config)
    swept = axes.from_block(document.entries().get("sweep", Node({}, ""))) | axes.from_words(words)
    given = swept.pop("samples", [Node(str(axes.DEFAULT_SAMPLES), "")])
    count: Any = samples or (isinstance(given, list) and typed_value(str(given[0].value), False, [int]))
    if type(count) is not int or count < 1:
        raise InputError("sweep.samples should be a whole number, 1 or more")
    trainer = document.entries().get("trainer", document).value
    whole = whole_number_keys(find_plugin(str(trainer)).settings) if trainer in trainer_names() else set()
    points = axes.combinations(swept, count, whole)
    planned = [settings_from(overridden(document, point)).fill({"threads": 1}) for point in points]
    varied = [key for key, values in swept.items() if not _is_single(values)]
    return [settings.as_a_candidate(varied) for settings in planned]


def _is_single(values: Any) -> bool:
    return isinstance(values, list) and len(values) == 1


def freeze(planned: list[Settings], sweep: SweepDirectory, import_hashes: dict[str, str]) -> Trials:
    """Check every new trial, and only then give each a directory and the next free number."""
    sweep.require_sweep_or_vacant()
    hashes: dict[tuple[Path, ...], str] = {}
    by_name = {_name(settings, import_hashes, hashes): settings for settings in planned}
    checked: dict[str, Settings] = {}
    fresh = {}
    for name, settings in by_name.items():
        if not sweep.trial(name).is_run():
            # Seeds differ in nothing that can be wrong, so one check serves them all.
            if (family := name.rpartition("-seed")[0]) not in checked:
                # On the processor, since the trials may be meant for another machine's GPU.
                checked[family] = build_trainer(settings.replace({"device": "cpu"}))[1]
            fresh[name] = checked[family].replace({"seed": settings.seed, "device": settings.device})
    with sweep.locked():
        numbers = {directory.path.name: number for number, directory in sweep.trials().items()}
        following = max(numbers.values(), default=-1) + 1
        for name in (name for name in fresh if name not in numbers):
            record = new_record(by_name[name], fresh[name], import_hashes, _data_hashes(fresh[name], hashes))
            record.status, record.trial = "interrupted", following
            numbers[name], following = following, following + 1
            with claim(sweep.trial(name)) as writer:
                writer.describe(fresh[name], record)
    return dict(sorted((numbers[name], sweep.trial(name)) for name in by_name if name in numbers))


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
