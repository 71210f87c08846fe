"""Runs of format 1 open as they are, and are brought up to date in memory."""

from pathlib import Path

from seqrl_cli.config.document import Overrides, overridden, read_config, read_overrides
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import State
from seqrl_cli.runner.plugins import find_plugin, part, settings_from
from seqrl_cli.store.directory import FORMAT, Record


def stored_settings(config: Path, trainer: str, overrides: Overrides = ()) -> Settings:
    """A run's config has every key of its day. A newer key takes the value that the run behaved as."""
    document = read_config(config)
    absent = {}
    for key, value in find_plugin(trainer, str(config)).former_defaults.items():
        section, _, name = key.partition(".")
        if name not in document.entries().get(section, document).entries():
            absent[key] = value
    return settings_from(overridden(document, read_overrides(absent) | read_overrides(overrides)))


def current_record(record: Record) -> Record:
    """A config that leaves a former default unsaid still describes the run that had it."""
    if record.format < FORMAT:
        for key, value in find_plugin(record.trainer).former_defaults.items():
            if record.settings.get(key, value) == value and key not in record.automatic:
                record.automatic.append(key)
    return record


def current_state(settings: Settings, state: State) -> State:
    """Each checkpoint says its own format, since a kill can come between any two writes."""
    migrate = part(find_plugin(settings.trainer).migrate)
    if state.pop("format") == FORMAT or migrate is None:
        return state
    selection = state.get("runner", {}).get("selection", {})
    if selection.get("model"):
        selection["model"] = migrate(settings, {"model": selection["model"]})["model"]
    return migrate(settings, state) if "model" in state else state
