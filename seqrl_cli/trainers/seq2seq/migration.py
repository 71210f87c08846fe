"""Checkpoints of format 1."""

from seqrl_cli.contract import State
from seqrl_cli.numerics.trained_on import TrainedOn
from seqrl_cli.trainers.seq2seq.settings import Seq2seqSettings


def from_format_1(settings: Seq2seqSettings, state: State) -> State:
    model = dict(state["model"])
    trained_on = TrainedOn(model.pop("fingerprint"), model.pop("source_hashes"))
    return state | {"model": model | {"trained_on": vars(trained_on)}}
