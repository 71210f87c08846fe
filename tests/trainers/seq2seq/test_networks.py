import itertools

import pytest
import torch

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.networks.pytorch.weights import build
from seqrl_cli.trainers.seq2seq.encoder_decoder import Source
from seqrl_cli.trainers.seq2seq.loss import SmoothedCrossEntropy
from seqrl_cli.trainers.seq2seq.pointer import PointingEncoderDecoder
from seqrl_cli.trainers.seq2seq.recurrent import RecurrentEncoderDecoder
from seqrl_cli.trainers.seq2seq.search import beam_search
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import END, PAD, START
from seqrl_cli.trainers.seq2seq.transformer import Transformer

SOURCE = torch.tensor([[4, 5, 6, 5, END], [6, END, PAD, PAD, PAD]])


def source(tokens):
    return Source(tokens, tokens[..., None].repeat(1, 1, 4))


def best(network, limits, beam):
    return [found[0].tokens for found in beam_search(network, source(SOURCE), torch.tensor(limits), beam)]


@pytest.fixture(
    params=[("rnn", False), ("gru", True), ("lstm", True), ("transformer", True), ("pointer", True)], ids=str
)
def network(request):
    kind, attention = request.param
    make = {"transformer": Transformer, "pointer": PointingEncoderDecoder}.get(kind, RecurrentEncoderDecoder)
    sizes = {"hidden": [8, 8], "embedding": 6, "heads": 2, "dropout": 0}
    model = Seq2seqNetwork(kind=kind.replace("pointer", "lstm"), attention=attention, **sizes)
    return build(lambda: make(model, 7, 7), 0, torch.device("cpu")).eval()


def test_stepping_with_a_cache_and_padding_changes_nothing(network):
    previous = torch.tensor([[START, 4, 6, 5]] * 2)
    memory, state = network.encode(source(SOURCE))
    whole, steps = network.decode(previous, memory, state)[0], []
    for token in previous.split(1, 1):
        output, state = network.decode(token, memory, state)
        steps.append(output)
    torch.testing.assert_close(torch.cat(steps, 1), whole)
    torch.testing.assert_close(
        network.decode(previous[:1], *network.encode(source(SOURCE[1:, :2])))[0][0], whole[1]
    )


def log_p(network, row, tokens):
    outputs, _ = network.decode(
        torch.tensor([[START, *tokens]]), *network.encode(source(SOURCE[row : row + 1]))
    )
    return network.log_probabilities(outputs[0])


def test_a_beam_of_one_is_greedy(network):
    for row, found in enumerate(best(network, [6, 3], 1)):
        expected = []
        while (
            len(expected) < (6, 3)[row]
            and (token := int(log_p(network, row, expected)[-1, END:].argmax()) + END) != END
        ):
            expected.append(token)
        assert found == expected


def test_a_wide_beam_finds_what_trying_everything_finds(network):
    """With END made unlikely, no search stops before its limit."""
    plain = network.log_probabilities
    network.log_probabilities = lambda outputs: plain(outputs).index_fill(-1, torch.tensor(END), -19.0)

    def score(row, tokens):
        return log_p(network, row, tokens)[range(len(tokens) + 1), [*tokens, END]].mean()

    for row, found in enumerate(beam_search(network, source(SOURCE), torch.tensor([3, 3]), 27)):
        everything = [list(tokens) for tokens in itertools.product([4, 5, 6], repeat=3)]
        everything.sort(key=lambda tokens: -score(row, tokens))
        assert [hypothesis.tokens for hypothesis in found[:3]] == everything[:3]
        assert found[0].score == pytest.approx(score(row, everything[0]).item(), abs=1e-5)


def torchs_layer(ours, to_memory=None):
    """One of torch's own layers, with the weights of ours."""
    kind = torch.nn.TransformerDecoderLayer if to_memory else torch.nn.TransformerEncoderLayer
    theirs = kind(8, 2, 16, dropout=0, batch_first=True, norm_first=True)
    theirs.norm1, theirs.self_attn.out_proj = ours.to_own[0], ours.from_own
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.to_own[1].parameters()
    theirs.linear1, theirs.linear2 = ours.feedforward[1], ours.feedforward[3]
    setattr(theirs, "norm3" if to_memory else "norm2", ours.feedforward[0])
    if to_memory:
        theirs.norm2, theirs.multihead_attn.out_proj = ours.to_source[0], ours.from_source
        weight, bias = map(torch.cat, zip(ours.to_source[1].parameters(), to_memory, strict=True))
        theirs.multihead_attn.in_proj_weight.data, theirs.multihead_attn.in_proj_bias.data = weight, bias
    return theirs


def test_the_transformer_matches_torchs_layers():
    model = Seq2seqNetwork(kind="transformer", hidden=[8, 8], heads=2, feedforward=16, dropout=0)
    ours = build(lambda: Transformer(model, 7, 7), 0, torch.device("cpu"))
    previous, padding = torch.tensor([[START, 4, 6, 5]] * 2), SOURCE == PAD
    memory = ours.embed(ours.source_embedding, SOURCE, 0)
    for layer in ours.encoder:
        memory = torchs_layer(layer)(memory, src_key_padding_mask=padding)
    x, future = ours.embed(ours.target_embedding, previous, 0), torch.ones(4, 4, dtype=torch.bool).triu(1)
    by_layer = zip(ours.to_memory.weight.chunk(2), ours.to_memory.bias.chunk(2), strict=True)
    for layer, to_memory in zip(ours.decoder, by_layer, strict=True):
        x = torchs_layer(layer, to_memory)(
            x, ours.encoder_norm(memory), future, memory_key_padding_mask=padding
        )
    torch.testing.assert_close(ours.decode(previous, *ours.encode(source(SOURCE)))[0], ours.decoder_norm(x))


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
