"""Sequence-to-sequence translation. Start reading at trainer.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.seq2seq.settings import Seq2seqSettings

PLUGIN = Plugin(
    Seq2seqSettings,
    f"{__name__}.trainer:Seq2seqTrainer",
    f"{__name__}.model:Translator",
    higher_is_better=True,
    read=f"{__name__}.corpus:Pairs",
    advice="try a larger train.steps, or more pairs",
    former_defaults={
        "data.valid_apart": False,
        "data.header": False,
        "data.byte_fallback": False,
        "model.pointer": False,
    },
    inherited=("model.", "data.source_tokens", "data.target_tokens"),
    migrate=f"{__name__}.migration:from_format_1",
)
