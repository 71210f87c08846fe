"""BLEU and chrF, from sacrebleu, and exact match."""

import re
from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF

from seqrl_cli.contract import Metrics


class Scorer:
    def __init__(self, references: Sequence[str]) -> None:
        self.references, text = references, "".join(references)
        is_chinese = len(re.findall("[\u3040-\u30ff\u4e00-\u9fff]", text)) > len(text) / 3
        self.bleu = BLEU(tokenize="zh" if is_chinese else "13a", force=True, references=[references])
        self.chrf = CHRF(references=[references])

    def __call__(self, translations: Sequence[str]) -> Metrics:
        return {
            "bleu": self.bleu.corpus_score(translations, None).score,
            "chrf": self.chrf.corpus_score(translations, None).score,
            "exact_match": sum(map(is_exact, translations, self.references)) / len(translations),
        }

    def signatures(self) -> list[str]:
        return [
            f"BLEU signature: {self.bleu.get_signature()}",
            f"chrF signature: {self.chrf.get_signature()}",
        ]


def is_exact(translation: str, reference: str) -> bool:
    return translation.split() == reference.split()
