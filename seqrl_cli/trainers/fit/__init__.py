"""Fitting f: Rⁿ → Rˡ to samples. The methods themselves are in `approximators`."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.fit.settings import FitSettings

PLUGIN = Plugin(FitSettings, f"{__name__}.trainer:fit_trainer", f"{__name__}.model:fit_model")
