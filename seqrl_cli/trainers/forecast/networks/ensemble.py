"""Several networks of one kind, whose forecasts are averaged."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from seqrl_cli.trainers.forecast.networks.direct import Direct
from seqrl_cli.trainers.forecast.networks.inputs import Inputs, Shape
from seqrl_cli.trainers.forecast.networks.textbook import Latent, Markov, Recursive
from seqrl_cli.trainers.forecast.settings import ForecastNetwork

FEWEST_PATCHES = 5
LEAST_SHARE = 0.4  # Of the context, which the last member sees.


def make_network(model: ForecastNetwork, shape: Shape) -> nn.Module:
    if model.kind == "markov":
        return Markov(model, shape)
    if model.kind == "latent":
        return Latent(model, shape)
    return Direct(model, shape) if model.head == "direct" else Recursive(model, shape)


class Ensemble(nn.Module):
    """Networks that see less and less of the context. They err differently, so their mean is better."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        all_patches = shape.context / shape.patch
        self.unseen = [0]
        for k in range(1, model.members):
            share = LEAST_SHARE ** (k / (model.members - 1))
            seen = max(FEWEST_PATCHES, round(all_patches * share)) * shape.patch
            self.unseen.append(max(shape.context - seen, 0))
        shapes = [replace(shape, context=shape.context - unseen) for unseen in self.unseen]
        self.members = nn.ModuleList(make_network(model, own) for own in shapes)

    def forward(self, inputs: Inputs) -> Tensor:
        """Every member's forecast, along a new first axis."""
        pairs = zip(self.members, self.unseen, strict=True)
        return torch.stack([member(inputs.without_first(unseen)) for member, unseen in pairs])
