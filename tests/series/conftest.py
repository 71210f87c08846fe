"""Short ways to read a series, and to see where its calendar goes next."""

import io
import json
import math

import numpy as np
import pandas as pd
from hypothesis import settings

from seqrl_cli.series.reading import read_series
from seqrl_cli.series.settings import SeriesSettings

NAN = math.nan


quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def read(text, like=None, **options):
    source = io.BytesIO(text.encode()) if isinstance(text, str) else text
    description = like and json.loads(json.dumps(like.description()))
    return read_series(source, SeriesSettings(**options), description)


def timed(stamps, like=None, **options):
    """One series with these stamps, which are split by |."""
    rows = "".join(f"{stamp};{i}\n" for i, stamp in enumerate(stamps.split("|")))
    return read("t;y\n" + rows, like, target="y", time="t", **options)


def following(collection):
    """The labels of the step after the first series, as text."""
    end = collection.starts[:1] + collection.lengths[:1]
    row = pd.DataFrame(collection.labels(np.array([0]), end)).astype(str).iloc[0]
    return ",".join(row)


def stamped(stamps, **columns):
    return pd.DataFrame({"t": stamps, "y": np.arange(len(stamps)), **columns})
