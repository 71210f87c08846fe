"""Sources that are unlike the training ones, whose translations deserve less trust."""

from collections.abc import Sequence

from seqrl_cli.contract import State, log
from seqrl_cli.numerics.formatting import number
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.sentences import Sentences
from seqrl_cli.trainers.seq2seq.tokens import UNKNOWN

MOST_NAMED = 20  # Lines in one warning.
ADVICE = {"unseen words": "check the output, and if they should be copied, train with model.pointer: true"}


def find_reasons(texts: Sequence[str], sentences: Sentences, model: State) -> list[str]:
    """How each text is unlike the training sources, or "" if it is like them."""
    characters = set(model["familiar"]["characters"])
    reads_words = model["source"]["kind"] == "word"
    reasons = []
    for text, start, length in zip(texts, sentences.starts, sentences.lengths, strict=True):
        unseen = set(text) - characters
        if not all(character.isspace() for character in unseen):
            reasons.append("unseen characters")
        elif reads_words and UNKNOWN in sentences.tokens[start : start + length]:
            reasons.append("unseen words")
        elif length > model["familiar"]["longest"]:
            reasons.append("a greater length")
        elif 1 < length < model["familiar"]["shortest"]:
            reasons.append("a smaller length")
        else:
            reasons.append("")
    return reasons


def scored_apart(reasons: list[str], references: Sequence[str], translations: Sequence[str]) -> list[str]:
    """A note for each reason, with the scores of its pairs alone."""
    notes = []
    for reason, rows in _rows_by_reason(reasons).items():
        scorer = Scorer([references[row] for row in rows])
        scores = scorer([translations[row] for row in rows])
        listed = ", ".join(f"{name} {number(score)}" for name, score in scores.items())
        notes.append(f"Sources unlike the training ones, with {reason} ({len(rows):,}): {listed}.")
    return notes


def warn(reasons: list[str], name: str, lines: Sequence[int]) -> None:
    for reason, rows in _rows_by_reason(reasons).items():
        listed = ", ".join(str(lines[row]) for row in rows[:MOST_NAMED])
        if len(rows) > MOST_NAMED:
            listed += f" and {len(rows) - MOST_NAMED:,} more"
        advice = ADVICE.get(reason, "check the output")
        log.warning(f"{name}, line {listed}: unlike the training data, with {reason}; {advice}")


def _rows_by_reason(reasons: list[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, reason in enumerate(reasons):
        if reason:
            rows.setdefault(reason, []).append(row)
    return dict(sorted(rows.items()))
