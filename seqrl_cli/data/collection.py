"""Many series in one array, on one calendar."""

import datetime
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from seqrl_cli.data.calendars import Calendar

DERIVED: Any = None
"""The default of an array that follows from the others."""
DESCRIBED = "targets", "known_names", "id_name", "time_name", "clock_name", "name", "reading"


@dataclass(frozen=True, eq=False)
class Collection:
    ids: list[str]
    offsets: np.ndarray
    """Series i is the rows offsets[i]:offsets[i + 1], one for each step of the calendar."""
    values: np.ndarray
    """Rows by targets; NaN where missing."""
    known: np.ndarray = DERIVED
    """Rows by inputs known in advance; NaN where missing."""
    lengths: np.ndarray = DERIVED
    """Each series' rows up to its last observed target. Later rows carry future inputs."""
    starts: np.ndarray = DERIVED
    """Each series' first position on the calendar."""
    calendar: Calendar = field(default_factory=Calendar)
    targets: list[str] = field(default_factory=lambda: ["value"])
    known_names: list[str] = field(default_factory=list)
    id_name: str | None = None
    time_name: str = "step"
    name: str = "the data"
    clock_name: str | None = None
    """The column with the time of day, if `time_name` has only the date."""
    reading: dict[str, Any] = field(default_factory=dict)
    """What was decided about the table, so that new input is read in the same way."""

    def __post_init__(self) -> None:
        defaults = {
            "known": np.empty((len(self.values), 0)),
            "lengths": np.diff(self.offsets),
            "starts": np.zeros(len(self.ids), np.int64),
        }
        for name, default in defaults.items():
            if getattr(self, name) is DERIVED:
                object.__setattr__(self, name, default)

    def description(self) -> dict[str, Any]:
        """Everything but the ids and the arrays, as plain data."""
        return {"calendar": asdict(self.calendar)} | {key: getattr(self, key) for key in DESCRIBED}

    @classmethod
    def from_description(cls, description: dict[str, Any], **series: Any) -> "Collection":
        """`series` has the ids and the arrays."""
        series["calendar"] = Calendar(**description["calendar"])
        return cls(**description | series)

    def labels(self, series: np.ndarray, positions: np.ndarray) -> dict[str, Any]:
        """The id and time columns of output rows, under the user's own names."""
        columns = {self.id_name: np.array(self.ids, object)[series]} if self.id_name else {}
        if self.id_name == self.time_name:  # A wide table has no time column, so that name is ours.
            columns = {f"{self.id_name}_input": columns[self.id_name]}
        stamps: Any = self.calendar.stamps(positions)
        if self.calendar.utc_offset is not None:
            zone = datetime.timezone(datetime.timedelta(seconds=self.calendar.utc_offset))
            stamps = pd.DatetimeIndex(stamps).tz_localize(zone)
        if self.clock_name is None:
            return columns | {self.time_name: stamps}
        codes, distinct = pd.DatetimeIndex(stamps).factorize()
        days = distinct.tz_localize(None).normalize().to_numpy()
        clocks = np.array([clock.isoformat() for clock in distinct.timetz], object)
        return columns | {self.time_name: days[codes], self.clock_name: clocks[codes]}
