"""What a command writes for the user. It appears whole or not at all, and never in place of a source."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from seqrl_cli.config.document import Overrides
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError
from seqrl_cli.runner.imports import file_hash
from seqrl_cli.store.directory import Record, RunDirectory
from seqrl_cli.store.files import plain, write_whole, writing
from seqrl_cli.store.lock import HEARTBEAT, LOCK

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image

    from seqrl_cli.runner.run import Run

PICTURES = (".gif", ".html", ".pdf", ".png", ".svg")
"""Training writes none of these, so they may be replaced inside a run."""

_USUAL_ARTEFACTS = {
    "dqn": [],
    "fit": ["coefficients.csv"],
    "fitted-q": ["policy.csv"],
    "forecast": ["series_scores.csv"],
    "seq2seq": ["translations.csv"],
}
"""For runs that do not list theirs."""

_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def refuse_input(target: Path, source: Path | BinaryIO | None) -> None:
    if source is not None and _is_same_file(target, source):
        raise InputError(f"{target} is the input; choose another name")


def refuse_sources(target: Path, runs: dict[RunDirectory, Record], settings: Iterable[Settings] = ()) -> None:
    """Refuse a file that these runs or settings read, or that is part of any run."""
    if owner := _owning_run(target):
        raise InputError(f"{target} is part of the run {owner.path}; choose another name")
    if not target.is_file():
        return
    values = [record.settings for record in runs.values()]
    values += [plain(dict(each.leaves())) for each in settings]
    texts = set(_texts_in(values))  # Any text may name a file, as in env.kwargs.
    if any(_is_same_file(target, Path(text)) for text in texts):
        raise InputError(f"{target} is data that the run reads; choose another name")
    if _is_imported(target, runs.values()):
        raise InputError(f"{target} is imported code; choose another name")
    for run in runs:
        if any(_is_same_file(target, file) for file in _core_files(run)):
            raise InputError(f"{target} is part of the run {run.path}; choose another name")


def refuse_sources_of(run: Run, target: Path, overrides: Overrides) -> None:
    refuse_sources(
        target, {run.directory: run.directory.record()}, [run.config, run.settings_with(overrides)]
    )


def write_output(target: Path, blocks: Iterable[bytes]) -> None:
    """Write where the user said: to a file, through a link, or into a pipe or a device."""
    if not _is_stream(target):
        write_whole(_behind_link(target), blocks)
        return
    with writing(target), target.open("ab") as stream:
        stream.writelines(blocks)


def encode_predictions(result: DataFrame | list[str], target: Path | None) -> Iterable[bytes]:
    """In the format that the target's ending names. A stream without one gets CSV, or lines of text."""
    from pandas import DataFrame

    from seqrl_cli.tables.writing import ENDINGS, encode_table

    ending = target.suffix.lower() if target else ""
    if isinstance(result, list):
        if ending not in (".parquet", ".xlsx"):
            return ["".join(f"{line}\n" for line in result).encode()]
        result = DataFrame({"output": result})
    if target and _is_stream(target) and ending not in ENDINGS:
        return encode_table(result)
    return encode_table(result, target)


def write_gif(target: Path, frames: Iterator[Image]) -> None:
    gif = io.BytesIO()
    first = next(frames)
    first.save(gif, "GIF", save_all=True, append_images=frames, loop=0, duration=first.info["duration"])
    write_output(target, [gif.getvalue()])


def _is_stream(target: Path) -> bool:
    """/dev/stdout is one even when the shell has sent it to a file."""
    if target.absolute().parent in _STREAM_FOLDERS:
        return target.exists()
    return target.exists() and not target.is_file()


def _behind_link(target: Path) -> Path:
    return Path(os.path.realpath(target)) if target.is_symlink() else target


def _is_same_file(target: Path, source: Path | BinaryIO) -> bool:
    """Under any name or link. A terminal or a pipe holds nothing to lose, so it does not count."""
    with suppress(OSError, ValueError, RuntimeError):
        if not target.is_file():
            return False
        if isinstance(source, Path):
            return target.samefile(source.expanduser())
        return os.path.samestat(target.stat(), os.fstat(source.fileno()))
    return False


def _owning_run(target: Path) -> RunDirectory | None:
    file = Path(os.path.realpath(target))
    for run in map(RunDirectory, file.parents):
        if run.is_run() and run.config.is_file():
            return run if _is_part_of(run, file) else None
    return None


def _is_part_of(run: RunDirectory, file: Path) -> bool:
    """As opposed to an output that the user keeps there."""
    is_lock_or_log = file.name.startswith((LOCK, HEARTBEAT, "events.out.tfevents"))
    if is_lock_or_log or file in _core_files(run):
        return True
    artefacts = _artefacts(run)
    if artefacts is None:  # Then any table may be one.
        return file.is_file() and file.suffix.lower() not in PICTURES
    return file in [run.path / name for name in artefacts]


def _artefacts(run: RunDirectory) -> list[str] | None:
    try:
        record = run.record()
    except InputError:
        return None
    return _USUAL_ARTEFACTS.get(record.trainer) if record.artefacts is None else record.artefacts


def _core_files(run: RunDirectory) -> list[Path]:
    checkpoints = [run.checkpoint("best"), run.checkpoint("last"), run.parent_model]
    return [run.config, run.record_file, run.metrics_file, run.log_file, *checkpoints]


def _is_imported(target: Path, records: Iterable[Record]) -> bool:
    """By this process, or in training, which a run remembers by the file's hash."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    if any(_is_same_file(target, Path(file)) for file in files if isinstance(file, str)):
        return True
    hashes = {digest for record in records for digest in record.import_hashes.values()}
    return bool(hashes) and file_hash(target) in hashes


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
