"""What the HTML report says, besides its figures."""

from collections import Counter
from contextlib import suppress
from typing import Any

import pandas as pd

from seqrl_cli.config.reading import all_fields
from seqrl_cli.contract import InputError
from seqrl_cli.numerics.formatting import number
from seqrl_cli.runner.plugins import find_plugin
from seqrl_cli.runner.run import Run
from seqrl_cli.store.directory import Record
from seqrl_cli.store.files import plain
from seqrl_cli.sweeps.groups import Group, in_common, is_one_run
from seqrl_cli.sweeps.statistics import by_validation, compare

MAX_ROWS = 24  # About a screenful. The run's own files have the rest.
NUMBER_COLUMNS = ("value", "std_error", "lo", "hi")  # A file is read as text, so these go by name.
TITLES = {"coefficients.csv": "Coefficients", "translations.csv": "Translations"}


def content(groups: list[Group]) -> dict[str, Any]:
    rows = []
    for row, group in zip(compare(groups), groups, strict=True):
        counts = Counter(warning for record in group.runs.values() for warning in record.warnings)
        rows.append(row | {"first": group.first, "warning_counts": counts})
    tables = []
    if is_one_run(groups):
        tables = _tables(Run(groups[0].first_directory.path))
    chosen = [_chosen_settings(record) for group in groups for record in group.runs.values()]
    return {"groups": by_validation(rows), "tables": tables, "settings": in_common(chosen)}


def _chosen_settings(record: Record) -> dict[str, Any]:
    """Those that the user set to something other than their default."""
    defaults = {}
    with suppress(InputError):  # A plug-in may not be installed here.
        fields = all_fields(find_plugin(record.trainer).settings)
        defaults = {key: plain(field.default) for key, field in fields if not field.is_required()}
    chosen = {}
    for key, value in record.settings.items():
        is_given = key not in record.automatic and value is not None
        if is_given and value != defaults.get(key):
            chosen[key] = value
    return chosen


def _tables(run: Run) -> list[dict[str, Any]]:
    frames = {}
    for name, title in TITLES.items():
        path = run.path / name
        if path.is_file() and not path.is_symlink():
            with suppress(ValueError):  # A damaged table must not cost the whole report.
                frames[title] = pd.read_csv(path, dtype=str, keep_default_na=False)
    if run.record.trainer == "forecast":
        with suppress(InputError):  # It may need inputs for the future.
            frames["Forecasts"] = pd.DataFrame(run.predict())
    return [
        _table(title, frame.drop(columns="definition", errors="ignore")) for title, frame in frames.items()
    ]


def _table(title: str, frame: pd.DataFrame) -> dict[str, Any]:
    shown = frame.head(MAX_ROWS).copy()
    for name in shown:
        if shown[name].dtype.kind == "f" or name in NUMBER_COLUMNS:
            shown[name] = pd.to_numeric(shown[name], errors="coerce").map(number)
    return {
        "title": title,
        "header": list(shown),
        "lines": shown.astype(str).to_numpy().tolist(),
        "count": len(frame),
    }
