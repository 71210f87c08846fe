"""Sequence-to-sequence translation. Start reading at trainer.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.seq2seq.settings import Seq2seqSettings

PLUGIN = Plugin(
    Seq2seqSettings,
    f"{__name__}.trainer:Seq2seqTrainer",
    f"{__name__}.model:Translator",
    higher_is_better=True,
)
