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


def test_the_average_matches_torchs_averaged_model():
    def mix(average, newest, count):
        memory = min(0.7, count / (count + 9))
        return memory * average + (1 - memory) * newest

    network = build(lambda: torch.nn.Linear(3, 2), 0, torch.device("cpu"))
    learner = Learner(network, "adam", None, average=0.7)
    theirs = torch.optim.swa_utils.AveragedModel(network, avg_fn=mix)
    theirs.update_parameters(network)
    for _ in range(40):
        learner.descend(network(torch.ones(3)).square().mean(), 0.1)
        theirs.update_parameters(network)
    torch.testing.assert_close(learner.averaged.state_dict(), theirs.module.state_dict())
    assert not torch.allclose(learner.averaged.weight, network.weight, atol=1e-3)
