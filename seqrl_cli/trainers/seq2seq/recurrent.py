"""The recurrent encoder-decoder (Sutskever et al. 2014), with attention as in Luong et al. (2015)."""

import torch
from torch import Tensor, nn

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Tensors, embedding
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import PAD


class RecurrentEncoderDecoder(EncoderDecoder):
    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        widths, size = model.hidden or [], model.embedding
        self.is_lstm, self.gain, width = model.kind == "lstm", size**0.5, widths[-1]
        self.source_embedding = embedding(sources, size)
        self.target_embedding = embedding(targets, size)
        self.rightwards, self.leftwards, self.decoder = (
            Recurrent(model.kind, size, widths) for _ in range(3)
        )
        self.state_widths = [width for width in widths for _ in range(1 + self.is_lstm)]
        self.bridge = nn.Linear(2 * width, sum(self.state_widths))
        self.keys = nn.Linear(2 * width, width, bias=False) if model.attention else None
        self.combine = nn.Linear(3 * width if model.attention else width, size)
        self.norm, self.dropout = nn.LayerNorm(size), Dropout(model.dropout or 0)

    def encode(self, source: Tensor) -> tuple[Tensors, Tensors]:
        real = source != PAD
        x = self.dropout(self.source_embedding(source) * self.gain)  # (batch, source, embedding)
        rows, last = torch.arange(len(x), device=x.device)[:, None], real.sum(1, keepdim=True) - 1
        # Reversing each sentence within its own length keeps the padding last, where it does no harm.
        mirror = (last - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
        right, left = self.rightwards(x)[0], self.leftwards(_reordered(x, mirror))[0]
        summary = torch.cat([right[rows, last], left[rows, last]], 2)[:, 0]
        state = list(torch.tanh(self.bridge(summary)).split(self.state_widths, 1))
        if self.keys is None:
            return [], state
        # (batch, source, 2 width)
        values = self.dropout(torch.cat([right, _reordered(left, mirror)], 2))
        return [self.keys(values), values, real[:, None]], state

    def decode(
        self, tokens: Tensor, memory: Tensors, state: Tensors, maps: Tensors | None = None
    ) -> tuple[Tensor, Tensors]:
        # Attention comes after the cells and does not feed them, so they run in one fused call.
        x = self.dropout(self.target_embedding(tokens) * self.gain)
        parts = [part[None].contiguous() for part in state]
        h, after = self.decoder(x, list(zip(parts[::2], parts[1::2], strict=True)) if self.is_lstm else parts)
        if memory:
            keys, values, real = memory
            scores = h.reshape(len(keys), -1, h.shape[2]) @ keys.mT  # (sentences, steps, source)
            weights = torch.softmax(scores.masked_fill(~real, -torch.inf), 2)
            h = torch.cat([h, (weights @ values).view(*tokens.shape, -1)], 2)
            if maps is not None:
                maps.append(weights)
        state = [part[0] for layer in after for part in (layer if self.is_lstm else [layer])]
        return self.norm(torch.tanh(self.combine(self.dropout(h)))), state


def _reordered(x: Tensor, order: Tensor) -> Tensor:
    return x.gather(1, order[..., None].expand_as(x))
