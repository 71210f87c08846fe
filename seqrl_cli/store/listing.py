"""A line for each run in a folder."""

from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError
from seqrl_cli.store.directory import RunDirectory, find_runs, readable_records


def list_runs(folder: Path | None) -> list[dict[str, Any]]:
    if folder and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return [_summary(directory) for directory in find_runs(folder or Path("runs"))]


def _summary(directory: RunDirectory) -> dict[str, Any]:
    summary = {"trainer": "?", "status": "unreadable", "step": 0, "scores": {}, "warnings": []}
    if record := readable_records([directory]).get(directory):
        summary = record.model_dump(include=set(summary))
        summary["status"] = "pruned" if record.pruned else record.status
    return {"run": str(directory.path), **summary}
