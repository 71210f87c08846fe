import copy

import pytest
import torch

from seqrl_cli.networks.pytorch.learner import Learner
from seqrl_cli.networks.pytorch.weights import build


@pytest.mark.parametrize(
    ("kind", "peer", "decay"), [("adam", torch.optim.AdamW, 0.1), ("sgd", torch.optim.SGD, 0)]
)
def test_steps_match_torchs_optimisers(kind, peer, decay):
    before = torch.get_rng_state()
    ours = build(lambda: torch.nn.Linear(3, 2), 0, torch.device("cpu"))
    assert torch.equal(torch.get_rng_state(), before)
    theirs, x = copy.deepcopy(ours), torch.arange(12.0).view(4, 3)
    learner, optimiser = (
        Learner(ours, kind, 0.5, decay),
        peer(theirs.parameters(), 0.01, weight_decay=decay),
    )
    for _ in range(20):
        learner.descend(ours(x).square().mean(), 0.01)
        optimiser.zero_grad()
        theirs(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        optimiser.step()
    torch.testing.assert_close(learner.averaged.state_dict(), theirs.state_dict())
