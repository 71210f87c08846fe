"""Sequence-to-sequence translation.

An encoder reads the source. A decoder then writes the target, a token at a time, looking back at the source.

Read trainer.py for the loop and the loss, recurrent.py for the simplest network, and search.py for
how a translation is found. transformer.py and pointer.py hold the other two networks.
"""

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
