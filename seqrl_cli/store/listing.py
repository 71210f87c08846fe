"""A line for each run in a folder."""

from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError, log
from seqrl_cli.store.directory import RunDirectory, find_runs


def list_runs(folder: Path | None) -> list[dict[str, Any]]:
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return [_summary(directory) for directory in find_runs(folder or Path("runs"))]


def _summary(directory: RunDirectory) -> dict[str, Any]:
    summary = {"run": str(directory.path), "trainer": "?", "status": "unreadable", "step": 0}
    try:
        record = directory.live_record()
    except (InputError, OSError) as error:
        log.warning("%s", error)
        return summary | {"scores": {}}
    return summary | record.model_dump(include={"trainer", "status", "step", "scores"})
