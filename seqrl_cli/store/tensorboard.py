"""A TensorBoard log that mirrors metrics.jsonl."""

import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from seqrl_cli.contract import Metrics


class Mirror:
    def __init__(self, run: Path, rows: Iterable[Metrics]) -> None:
        """Each start writes a new file in place of the old, which may have rows that were rewound."""
        for old in run.glob("events.out.tfevents.*"):
            old.unlink()
        self.path = run / f"events.out.tfevents.{time.time_ns()}.seqrl"
        self.append(rows)

    def append(self, rows: Iterable[Metrics]) -> None:
        with self.path.open("ab") as file:
            for row in rows:
                event = Event(wall_time=time.time(), step=int(row["step"]))
                for name, value in row.items():
                    if name != "step" and value is not None:
                        event.summary.value.add(tag=name, simple_value=value)
                RecordWriter(file).write(event.SerializeToString())
