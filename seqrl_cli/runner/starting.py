"""Starting a run, or continuing one: all checks come before the first write."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from seqrl_cli.config.document import Overrides, read_overrides
from seqrl_cli.config.frames import is_saved_frame
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError, RunFailed, log
from seqrl_cli.runner.imports import Imports, load_imports
from seqrl_cli.runner.job import Caller, carry_out, prepare
from seqrl_cli.runner.loop import Progress
from seqrl_cli.runner.migration import current_record
from seqrl_cli.runner.plugins import Config, load_settings
from seqrl_cli.runner.provenance import MAY_CHANGE, data_files, differences, new_record
from seqrl_cli.runner.run import Run
from seqrl_cli.store.directory import RunDirectory, new_directory
from seqrl_cli.store.writer import claim

log.setLevel(logging.INFO)


def check(config: Config, overrides: Overrides = (), *, imports: Imports = ()) -> Settings:
    """Validate a config and its data, and return it resolved. Nothing is trained or written.

    The arguments are those of `train`.
    """
    load_imports(imports)
    return prepare(load_settings(config, overrides)).settings


def train(
    config: Config,
    out: str | os.PathLike[str] | None = None,
    overrides: Overrides = (),
    *,
    imports: Imports = (),
    should_stop: Callable[[], bool] | None = None,
    report: Callable[[Progress], None] | None = None,
) -> Run:
    """Train, then score the best checkpoint.

    Args:
        config: a YAML file, or a dictionary. In a dictionary, a DataFrame may stand for a data file.
        out: the run directory. Repeating the call continues that run. Default: a new one in ./runs.
        overrides: settings to change, as a dictionary or as `key=value` words.
        imports: files or modules that register your own environments or trainers.
        should_stop: asked often; when it returns True, the run is saved and returned unfinished.
            Without it, Ctrl-C and other signals save the run and raise Stopped.
        report: called often with a Progress.
    """
    caller = Caller(should_stop, report, load_imports(imports))
    wanted = load_settings(config, overrides or ())
    directory = None if out is None else RunDirectory(Path(out))
    if directory and not directory.is_vacant():
        if directory.is_run():
            return _continue(directory, wanted, caller)
        raise InputError(f"{out} is not a run, and not an empty folder; choose another --out")
    job = prepare(wanted)
    settings = job.settings
    record = new_record(wanted, settings, caller.import_hashes, job.hashes)
    with _disk_errors(out or "runs"):
        label = Path(config).stem if isinstance(config, str | os.PathLike) else settings.trainer
        directory = directory or new_directory(Path("runs"), settings.name or label)
        with claim(directory) as writer:
            if not directory.is_run():  # Another process may have got there first.
                given = {key: path for key, path in settings.leaves() if is_saved_frame(path)}
                settings = settings.replace({key: writer.keep_data(key, path) for key, path in given.items()})
                writer.describe(settings, record)
                carry_out(replace(job, settings=settings), writer, record, caller)
                return Run(directory.path)
    return _continue(directory, wanted, caller)


def resume(
    run: str | os.PathLike[str],
    overrides: Overrides = (),
    *,
    imports: Imports = (),
    should_stop: Callable[[], bool] | None = None,
    report: Callable[[Progress], None] | None = None,
) -> Run:
    """Continue a run, with a larger `train.steps` if wanted.

    `run` is its directory. The other arguments are those of `train`.
    """
    caller = Caller(should_stop, report, load_imports(imports))
    stored = Run(run)
    wanted = stored.settings_with(overrides)
    step = stored.directory.record().step
    if "train.steps" in read_overrides(overrides) and (wanted.train.steps or step) < step:
        raise InputError(f"{run} is at step {step:,} already; give train.steps at least that")
    return _continue(stored.directory, wanted, caller)


def _continue(directory: RunDirectory, wanted: Settings, caller: Caller) -> Run:
    if _settings_to_continue(directory, wanted, caller):
        with _disk_errors(directory.path), claim(directory) as writer:
            # Again, now that no one else can change the run.
            if settings := _settings_to_continue(directory, wanted, caller):
                job = prepare(settings, directory)
                record = current_record(directory.record())
                if job.hashes != record.data_hashes:
                    raise InputError(f"{directory.path} cannot continue, because its data has just changed")
                carry_out(job, writer, record, caller)
    return Run(directory.path)


def _settings_to_continue(directory: RunDirectory, wanted: Settings, caller: Caller) -> Settings | None:
    """The stored settings with the changes that are allowed, or None if there is nothing to do."""
    stored = Run(directory.path).config
    record = current_record(directory.record())
    if found := differences(stored, record, wanted, caller.import_hashes):
        raise InputError(
            f"{directory.path} cannot continue, because {'; '.join(found)}. Only the budget "
            "(train.steps) may change: undo the rest, or train a new run with another --out"
        )
    values = dict(wanted.leaves())
    changes = {
        key: values[key] for key in (*MAY_CHANGE, *data_files(wanted)) if not is_saved_frame(values[key])
    }
    budget = wanted.train.steps or 0
    if budget < max(record.step, 1):
        del changes["train.steps"]
    is_over = record.status == "finished" and (record.stopped_by or budget <= record.step)
    if is_over and _has_best_model(directory):
        reason = f": {record.stopped_by} ended it" if record.stopped_by else ""
        log.info("%s is finished already, at step %s%s", directory.path, f"{record.step:,}", reason)
        return None
    return stored.replace(changes)


def _has_best_model(directory: RunDirectory) -> bool:
    """If not, continuing writes it again, from the copy in the last checkpoint."""
    with suppress(InputError):
        directory.model_state("best")
        return True
    return False


@contextmanager
def _disk_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunFailed(
            f"cannot write to {path}: {error.strerror or error}; free some space or check its "
            "permissions, then repeat the command"
        ) from error
