"""Many series in one array, on one calendar."""

import datetime
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from seqrl_cli.series.calendars import Calendar

DERIVED: Any = None
"""The default of an array that follows from the others."""
DESCRIBED = (
    "targets",
    "known_names",
    "past_names",
    "terms",
    "id_names",
    "time_name",
    "clock_name",
    "name",
    "reading",
)


@dataclass(frozen=True, eq=False)
class Collection:
    keys: list[list[str]]
    """Each series' cells in the id columns."""
    offsets: np.ndarray
    """Series i is the rows offsets[i]:offsets[i + 1], one for each step of the calendar."""
    values: np.ndarray
    """Rows by targets; NaN where missing."""
    known: np.ndarray = DERIVED
    """Rows by the inputs' terms; NaN where missing."""
    lengths: np.ndarray = DERIVED
    """Each series' rows up to its last observed target. Later rows carry future inputs."""
    starts: np.ndarray = DERIVED
    """Each series' first position on the calendar."""
    shifts: np.ndarray = DERIVED
    """How far each series' stamps lie beyond the calendar's."""
    calendar: Calendar = field(default_factory=Calendar)
    targets: list[str] = field(default_factory=lambda: ["value"])
    known_names: list[str] = field(default_factory=list)
    past_names: list[str] = field(default_factory=list)
    """Inputs that are observed only up to now."""
    terms: list[list[str]] = DERIVED
    """For each column of `known`: its input's name, and for a category the level that it marks."""
    id_names: list[str] = field(default_factory=list)
    time_name: str = "step"
    name: str = "the data"
    clock_name: str | None = None
    """The column with the time of day, if `time_name` has only the date."""
    reading: dict[str, Any] = field(default_factory=dict)
    """What was decided about the table, so that new input is read in the same way."""

    def __post_init__(self) -> None:
        defaults = {
            "known": np.empty((len(self.values), 0)),
            "terms": [[name] for name in self.known_names],
            "lengths": np.diff(self.offsets),
            "starts": np.zeros(len(self.keys), np.int64),
            "shifts": np.zeros(len(self.keys), np.int64),
        }
        for name, default in defaults.items():
            if getattr(self, name) is DERIVED:
                object.__setattr__(self, name, default)

    @cached_property
    def ids(self) -> list[str]:
        return [" / ".join(key) for key in self.keys]

    @property
    def is_past(self) -> np.ndarray:
        """For each term."""
        return np.array([term[0] in self.past_names for term in self.terms], bool)

    def description(self) -> dict[str, Any]:
        """Everything but the keys and the arrays, as plain data."""
        return {"calendar": asdict(self.calendar)} | {key: getattr(self, key) for key in DESCRIBED}

    @classmethod
    def from_description(cls, description: dict[str, Any], **series: Any) -> Collection:
        """`series` has the keys and the arrays."""
        series["calendar"] = Calendar(**description["calendar"])
        return cls(**description | series)

    def labels(self, series: np.ndarray, positions: np.ndarray) -> dict[str, Any]:
        """The id and time columns of output rows, under the user's own names."""
        cells = np.array(self.keys, object).T
        columns = {name: cells[i, series] for i, name in enumerate(self.id_names)}
        if self.time_name in columns:  # A wide table has no time column, so that name is ours.
            columns[f"{self.time_name}_input"] = columns.pop(self.time_name)
        stamps: Any = self.calendar.stamps(positions)
        if self.shifts.any():
            stamps = stamps + self.shifts[series].astype("m8[us]")
        if self.calendar.utc_offset is not None:
            zone = datetime.timezone(datetime.timedelta(seconds=self.calendar.utc_offset))
            stamps = pd.DatetimeIndex(stamps).tz_localize(zone)
        if self.clock_name is None:
            return columns | {self.time_name: stamps}
        codes, distinct = pd.DatetimeIndex(stamps).factorize()
        days = distinct.tz_localize(None).normalize().to_numpy()
        clocks = np.array([clock.isoformat() for clock in distinct.timetz], object)
        return columns | {self.time_name: days[codes], self.clock_name: clocks[codes]}
