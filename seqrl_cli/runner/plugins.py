"""Finding a trainer by name, and building its three parts."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from seqrl_cli.config.document import Node, Overrides, overridden, read_config, read_overrides
from seqrl_cli.config.reading import read_settings
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError, Model, Plugin, State, Trainer, log, suggestion
from seqrl_cli.numerics.machine import limited_threads
from seqrl_cli.runner.conformance import check_model, check_trainer

Config = str | os.PathLike[str] | Mapping[str, Any] | Settings

_registered: dict[str, Plugin] = {}


def register(name: str, plugin: Plugin) -> None:
    """Add a trainer without installing it, as a file given to `--import` does.

    Args:
        name: what a config gives as its `trainer`.
        plugin: its settings, trainer and model.
    """
    _registered[name] = plugin


@cache
def _installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="seqrl.trainers")}


def trainer_names() -> list[str]:
    return sorted({*_installed(), *_registered})


def find_plugin(name: str, where: str = "trainer") -> Plugin:
    if name in _registered:
        return _registered[name]
    if name not in _installed():
        raise InputError(
            f"{where}: there is no trainer called {name!r}; {suggestion(name, trainer_names())} "
            "(a trainer of your own needs --import)"
        )
    return _installed()[name].load()


def load_settings(config: Config, overrides: Overrides = ()) -> Settings:
    document = read_config(config.model_dump() if isinstance(config, Settings) else config)
    if "sweep" in document.entries():
        log.warning("the config's `sweep:` block is for `seqrl sweep`, and is not used here")
    return settings_from(overridden(document, read_overrides(overrides)))


def settings_from(document: Node) -> Settings:
    name = document.entries().get("trainer")
    if name is None or not isinstance(name.value, str):
        raise InputError(
            f"{(name or document).where}: add a line `trainer: NAME`, "
            f"with one of {', '.join(trainer_names())}"
        )
    entries = {key: value for key, value in document.entries().items() if key != "sweep"}
    return read_settings(replace(document, value=entries), find_plugin(name.value, name.where).settings)


def read_data(settings: Settings) -> tuple[Any, ...]:
    """The further arguments of the trainer and of scoring: the data, if the plug-in has a `read`."""
    read = part(find_plugin(settings.trainer).read)
    with limited_threads(1):
        return (read(settings),) if read else ()


def build_trainer(settings: Settings, data: tuple[Any, ...] | None = None) -> tuple[Trainer, Settings]:
    """The trainer, and its settings with nothing left to work out."""
    factory = part(find_plugin(settings.trainer).trainer)
    if settings.train.tensorboard and not find_spec("tensorboard"):
        raise InputError("train.tensorboard needs TensorBoard; run `pip install tensorboard`")
    data = read_data(settings) if data is None else data
    # One thread, because the number that the run will use may be the trainer's to choose.
    with limited_threads(1):
        trainer = factory(settings, *data)
    check_trainer(trainer)
    steps = trainer.settings.train.steps
    automatic = {
        "threads": 1,
        "train.log_every": max(1, steps // 100),
        "validation.every": max(1, steps // 100) * 5,
    }
    return trainer, trainer.settings.fill(automatic)


def build_model(settings: Settings, state: State) -> Model:
    factory = part(find_plugin(settings.trainer).model)
    with limited_threads(1):
        model = factory(settings, state)
    check_model(model, "evaluate")
    return model


def part(given: Any) -> Any:
    """One of a plug-in's parts, imported if it was given by name."""
    return resolve_name(given) if isinstance(given, str) else given
