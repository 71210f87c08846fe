"""Forecasting with recurrent networks. Start at trainer.py and networks/, then combination.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.forecast.settings import ForecastSettings

PLUGIN = Plugin(
    ForecastSettings,
    f"{__name__}.trainer:ForecastTrainer",
    f"{__name__}.model:ForecastModel",
    read=f"{__name__}.dataset:load_dataset",
    advice="check data.season, or test on more with a larger data.holdout; some series are best repeated",
    former_defaults={
        "data.skip_closed": False,
        "model.classical": "theta",
        "train.final_steps": 0,
        "eval.wql": False,
    },
    inherited=("model.", "data.horizon", "data.season", "data.holidays", "train.loss"),
    migrate=f"{__name__}.migration:from_format_1",
)
