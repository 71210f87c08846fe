"""BLEU and chrF, from sacrebleu, and exact match."""

import re
from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF

from seqrl_cli.contract import Metrics

CHINESE = re.compile("[\u4e00-\u9fff]")
# Kana, Thai, Lao, Tibetan, Burmese and Khmer.
OTHER_UNSPACED = re.compile("[\u3040-\u30ff\uff66-\uff9f\u0e00-\u109f\u1780-\u17ff]")


def tokeniser_for(text: str) -> str:
    """BLEU counts words, so a script that has no spaces must be cut into characters."""
    chinese = len(CHINESE.findall(text))
    others = len(OTHER_UNSPACED.findall(text))
    if chinese + others <= len(text) / 3:
        return "13a"  # sacrebleu's usual one, which cuts at spaces and punctuation.
    # "zh" cuts only Chinese characters apart, so it would leave Japanese kana in long runs.
    return "char" if others > chinese / 20 else "zh"


class Scorer:
    def __init__(self, references: Sequence[str]) -> None:
        self.references = references
        tokeniser = tokeniser_for("".join(references))
        self.bleu = BLEU(tokenize=tokeniser, force=True, references=[references])
        # With no four words in a row to match, even a perfect translation would score 0.
        words = (self.bleu.tokenizer(reference).split() for reference in references)
        if max(map(len, words)) < 4:
            self.bleu = BLEU(tokenize=tokeniser, force=True, effective_order=True, references=[references])
        self.chrf = CHRF(references=[references])

    def __call__(self, translations: Sequence[str]) -> Metrics:
        exact_count = sum(map(is_exact, translations, self.references, strict=True))
        return {
            "bleu": self.bleu.corpus_score(translations, None).score,
            "chrf": self.chrf.corpus_score(translations, None).score,
            "exact_match": exact_count / len(translations),
        }

    def signatures(self) -> list[str]:
        return [
            f"BLEU signature: {self.bleu.get_signature()}",
            f"chrF signature: {self.chrf.get_signature()}",
        ]


def is_exact(translation: str, reference: str) -> bool:
    return translation.split() == reference.split()
