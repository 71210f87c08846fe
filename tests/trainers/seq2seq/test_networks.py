import itertools

import pytest
import torch

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.networks.pytorch.weights import build
from seqrl_cli.trainers.seq2seq.loss import SmoothedCrossEntropy
from seqrl_cli.trainers.seq2seq.recurrent import RecurrentEncoderDecoder
from seqrl_cli.trainers.seq2seq.search import beam_search
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import END, PAD, START
from seqrl_cli.trainers.seq2seq.transformer import Transformer

SOURCE = torch.tensor([[4, 5, 6, 5, END], [6, END, PAD, PAD, PAD]])


@pytest.fixture(params=[("rnn", False), ("gru", True), ("lstm", True), ("transformer", True)], ids=str)
def network(request):
    kind, attention = request.param
    model = Seq2seqNetwork(kind=kind, attention=attention, hidden=[8, 8], embedding=6, heads=2)
    make = Transformer if kind == "transformer" else RecurrentEncoderDecoder
    return build(lambda: make(model, 7, 7), 0, torch.device("cpu")).eval()


def test_stepping_with_a_cache_and_padding_changes_nothing(network):
    previous = torch.tensor([[START, 4, 6, 5]] * 2)
    memory, state = network.encode(SOURCE)
    whole, steps = network.decode(previous, memory, state)[0], []
    for token in previous.split(1, 1):
        output, state = network.decode(token, memory, state)
        steps.append(output)
    torch.testing.assert_close(torch.cat(steps, 1), whole)
    torch.testing.assert_close(network.decode(previous[:1], *network.encode(SOURCE[1:, :2]))[0][0], whole[1])


def log_p(network, row, tokens):
    outputs, _ = network.decode(torch.tensor([[START, *tokens]]), *network.encode(SOURCE[row : row + 1]))
    return network.logits(outputs[0]).log_softmax(1)


def test_a_beam_of_one_is_greedy(network):
    for row, found in enumerate(beam_search(network, SOURCE, torch.tensor([6, 3]), 1)):
        expected = []
        while (
            len(expected) < (6, 3)[row]
            and (token := int(log_p(network, row, expected)[-1, END:].argmax()) + END) != END
        ):
            expected.append(token)
        assert found == expected


def test_a_wide_beam_finds_what_trying_everything_finds(network):
    """With END made unlikely, no search stops before its limit."""
    plain = network.logits
    network.logits = lambda outputs: plain(outputs).index_fill(-1, torch.tensor(END), -9.0)

    def score(row, tokens):
        return log_p(network, row, tokens)[range(len(tokens) + 1), [*tokens, END]].mean()

    for row, found in enumerate(beam_search(network, SOURCE, torch.tensor([3, 3]), 27)):
        everything = [list(tokens) for tokens in itertools.product([4, 5, 6], repeat=3)]
        assert found == max(everything, key=lambda tokens: score(row, tokens))


def test_the_loss_and_its_gradient_match_torchs():
    logits = torch.randn(5, 9, generator=torch.Generator().manual_seed(0), requires_grad=True)
    targets = torch.tensor([0, 3, 3, 8, 1])
    ours = SmoothedCrossEntropy.apply(logits, targets, 0.2) / 5
    theirs = torch.nn.functional.cross_entropy(logits, targets, label_smoothing=0.2)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


def test_dropout_drops_its_share_keeps_the_mean_and_varies():
    first, second = (Dropout(0.25)(torch.ones(100_000)) for _ in range(2))
    assert ((first == 0).float().mean(), first.mean()) == pytest.approx((0.25, 1), abs=0.015)
    assert not torch.equal(first, second)
