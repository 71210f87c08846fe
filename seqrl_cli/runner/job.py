"""One sitting of a run: read the data, train, score, and record how it went."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from seqrl_cli.config.settings import Settings
from seqrl_cli.config.writing import to_yaml
from seqrl_cli.contract import InputError, RunFailed, SeqrlError, Trainer, log
from seqrl_cli.numerics.machine import limited_threads
from seqrl_cli.runner.loop import Loop, Progress
from seqrl_cli.runner.parents import Parent, hand_over, with_parent
from seqrl_cli.runner.plugins import build_trainer, read_data
from seqrl_cli.runner.provenance import data_at_rest, data_hashes, require_same_data
from seqrl_cli.runner.run import Run
from seqrl_cli.runner.signals import stop_on_signals
from seqrl_cli.store.directory import Record, RunDirectory, safe_name
from seqrl_cli.store.writer import RunWriter

MAX_WARNINGS = 50  # A plug-in may warn at every step. log.txt has them all.


@dataclass(frozen=True)
class Caller:
    should_stop: Callable[[], bool] | None
    report: Callable[[Progress], None] | None
    import_hashes: dict[str, str]


@dataclass(frozen=True)
class Job:
    trainer: Trainer
    settings: Settings
    data: tuple[Any, ...]
    """Read once. The final test uses this copy, whatever happens to the files meanwhile."""
    hashes: dict[str, str]
    messages: list[logging.LogRecord]
    """Said about the data, before there was a run to put them in."""
    parent: Parent | None


def prepare(wanted: Settings, directory: RunDirectory | None = None) -> Job:
    """`directory` is that of the run to continue, if there is one."""
    messages: list[logging.LogRecord] = []
    with _messages_to(messages.append), data_at_rest(wanted):
        wanted, parent = with_parent(wanted, directory)
        data = read_data(wanted)
        trainer, settings = build_trainer(wanted, data)
        hand_over(trainer, parent)
        hashes = data_hashes(settings)
    to_yaml(settings)  # It refuses a config that would not read back, before there is a folder to leave.
    return Job(trainer, settings, data, hashes, messages, parent)


def carry_out(job: Job, writer: RunWriter, record: Record, caller: Caller) -> None:
    settings = job.settings
    path = writer.directory.path
    loop = Loop(job.trainer, settings, writer, record)
    stopping = nullcontext(caller.should_stop) if caller.should_stop else stop_on_signals()
    keep = partial(_keep_message, writer, record)
    with _messages_to(keep), limited_threads(settings.threads or 1):
        for message in job.messages:
            keep(message)
        if job.parent and job.parent.about:
            record.parent = record.parent or job.parent.about
            writer.write_record(record)
            writer.write_parent(job.parent.model)
        loop.restore()
        with stopping as should_stop, _recording_the_outcome(loop):
            _mark_as_running(record, job.trainer)
            writer.describe(settings, record)
            log.info("training %s in %s", settings.trainer, path)
            if loop.run(should_stop, caller.report or (lambda progress: None)):
                _final_test(job, writer, record)
            else:
                record.status = "interrupted"
                log.info("saved at step %s; `seqrl resume %s` continues", f"{record.step:,}", path)
            writer.write_record(record)


def _mark_as_running(record: Record, trainer: Trainer) -> None:
    record.status = "running"
    record.error = None
    record.scores = {}
    record.baselines = {}
    record.warnings = [warning for warning in record.warnings if warning not in record.test_warnings]
    record.test_warnings = []
    record.pruned = False
    record.device = str(getattr(trainer, "device", "cpu"))


def _final_test(job: Job, writer: RunWriter, record: Record) -> None:
    if not job.data:  # A plug-in without a `read` may open its files again.
        require_same_data(job.settings, record, "put back what it held, and `seqrl resume` scores the run")
    evaluation = Run(writer.directory.path).score("best", job.settings, job.data)
    for name, table in evaluation.artefacts.items():
        from pandas import DataFrame

        from seqrl_cli.tables.writing import csv_bytes

        writer.write_artefact(name, csv_bytes(DataFrame(table)))
    written = {safe_name(name) for name in evaluation.artefacts}
    record.artefacts = sorted(written.union(record.artefacts or []))
    record.scores = dict(evaluation.scores)
    record.notes = evaluation.notes
    record.baselines = {name: dict(scores) for name, scores in evaluation.baselines.items()}
    record.higher_is_better = bool(evaluation.higher_is_better)
    record.status = "finished"

    ending = f"finished at step {record.step:,}, by {record.stopped_by or 'its budget'}"
    if record.best_step != record.step:
        ending += f"; the best model is from step {record.best_step:,}"
    log.info("%s", ending)
    record.test_warnings = [warning for warning in evaluation.warnings if warning not in record.warnings]
    record.warnings += record.test_warnings
    for warning in record.test_warnings:
        log.warning("%s", warning, extra={"is_about_scores": True})


def _keep_message(writer: RunWriter, record: Record, message: logging.LogRecord) -> None:
    text = message.getMessage()
    writer.log(text)
    is_new_warning = message.levelno >= logging.WARNING and text not in record.warnings
    if is_new_warning and len(record.warnings) < MAX_WARNINGS:
        record.warnings.append(text)


@contextmanager
def _recording_the_outcome(loop: Loop) -> Iterator[None]:
    """Whatever goes wrong, say so in the run, and tell the user in one message."""
    record = loop.record
    directory = loop.writer.directory
    try:
        yield
    except BaseException as error:
        is_failure = isinstance(error, Exception | SystemExit)  # An environment may call sys.exit(0).
        record.status = "failed" if is_failure else "interrupted"
        expected = isinstance(error, SeqrlError)
        record.error = str(error) if expected else f"{type(error).__name__}: {error}"
        loop.writer.log(traceback.format_exc())
        loop.rescue_best()
        with suppress(OSError, RunFailed):
            loop.writer.write_record(record)
        if isinstance(error, InputError) or not is_failure:
            raise
        details = "" if expected else f" The traceback is in {directory.log_file}."
        raise RunFailed(
            f"{directory.path} failed: {record.error}. It keeps its checkpoint of step "
            f"{record.step:,}, from which `seqrl resume` continues.{details}"
        ) from error


@contextmanager
def _messages_to(receive: Callable[[logging.LogRecord], None]) -> Iterator[None]:
    def copy(message: logging.LogRecord) -> bool:
        receive(message)
        return True

    log.addFilter(copy)
    try:
        yield
    finally:
        log.removeFilter(copy)
