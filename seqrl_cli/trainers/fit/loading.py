"""Which kind of model a checkpoint holds."""

from seqrl_cli.contract import State
from seqrl_cli.trainers.fit.classifier import Classifier
from seqrl_cli.trainers.fit.model import Fitted
from seqrl_cli.trainers.fit.regression_kinds import BlendModel, FormulaModel, LinearModel, PerceptronModel
from seqrl_cli.trainers.fit.settings import FitSettings


def fit_model(settings: FitSettings, state: State) -> Fitted:
    if state["classes"]:
        return Classifier(settings, state)
    if settings.model.kind == "mlp":
        return PerceptronModel(settings, state)
    if "formula" in state:
        return FormulaModel(settings, state)
    return BlendModel(settings, state) if "blend" in state else LinearModel(settings, state)
