"""Checkpoints of format 1."""

from seqrl_cli.contract import State
from seqrl_cli.numerics.trained_on import TrainedOn
from seqrl_cli.trainers.seq2seq.settings import MAX_TOKENS, Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import SPECIALS, load_tokeniser


def from_format_1(settings: Seq2seqSettings, state: State) -> State:
    model = dict(state["model"])
    trained_on = TrainedOn(model.pop("fingerprint"), model.pop("source_hashes"))
    characters = "".join(load_tokeniser(model["source"]).pieces[len(SPECIALS) :]) + " "
    familiar = {"characters": characters, "shortest": 0, "longest": MAX_TOKENS}  # They kept no lengths.
    return state | {"model": model | {"trained_on": vars(trained_on), "familiar": familiar}}
