"""Fitting f: Rⁿ → Rˡ to samples. The methods are in `auto`, `least_squares` and `networks`."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.fit.settings import FitSettings

PLUGIN = Plugin(
    FitSettings,
    f"{__name__}.trainer:fit_trainer",
    f"{__name__}.loading:fit_model",
    read=f"{__name__}.dataset:load_dataset",
    advice="the inputs may say nothing about the output; check data.x and data.y, or try another model.kind",
    former_defaults={"data.copies_together": False, "data.classes": False, "train.loss": "squared"},
    inherited=("model.", "data.classes"),
    migrate=f"{__name__}.migration:from_format_1",
)
