"""Choosing the best model by validation score, and the rules that stop a run early."""

import copy
import math
from dataclasses import dataclass, field

from seqrl_cli.config.settings import ValidationSettings
from seqrl_cli.contract import Metrics, State, Trainer, Validation


@dataclass
class Selection:
    model: State | None = None
    step: int | None = None
    metrics: Metrics = field(default_factory=dict)
    higher_is_better: bool | None = None
    since_best: int = 0
    stopped_by: str | None = None

    def consider(self, trainer: Trainer, validation: Validation, rules: ValidationSettings) -> None:
        sign = 1 if validation.higher_is_better else -1
        score = sign * next(iter(validation.metrics.values()))
        best = sign * next(iter(self.metrics.values()), -sign * math.inf)
        self.since_best = 0 if score > best else self.since_best + 1
        if score + validation.margin >= best:  # Of two equal scores, the later model has learnt for longer.
            self.model = copy.deepcopy(trainer.state()["model"])
            self.step, self.metrics = trainer.step, dict(validation.metrics)
            self.higher_is_better = validation.higher_is_better
        if rules.stop_at is not None and score >= sign * rules.stop_at:
            self.stopped_by = "validation.stop_at"
        elif rules.patience is not None and self.since_best >= rules.patience:
            self.stopped_by = "validation.patience"
