"""Forecasting with recurrent networks. Start reading at trainer.py and networks.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.forecast.settings import ForecastSettings

PLUGIN = Plugin(ForecastSettings, f"{__name__}.trainer:ForecastTrainer", f"{__name__}.model:ForecastModel")
