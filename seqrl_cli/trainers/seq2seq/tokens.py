"""From text to token numbers and back. No text stands for a special token, so `</s>` is ordinary."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import sentencepiece

from seqrl_cli.contract import InputError, State

PAD, UNKNOWN, START, END = range(4)
SPECIALS = ["", "\ufffd", "", "(end)"]
MAX_WORDS = 50_000


class Tokeniser(Protocol):
    pieces: list[str]

    def encode(self, texts: Sequence[str]) -> Iterator[list[int]]: ...

    def decode(self, tokens: list[int]) -> str: ...


def suitable_tokens(texts: Sequence[str]) -> str:
    """Words if there are few of them; characters for single words and unspaced scripts; else subwords."""
    words = Counter(word for text in texts for word in text.split())
    if len(words) <= 1000 and sum(count == 1 for count in words.values()) <= 0.01 * words.total():
        return "word"
    return "char" if words.total() < 3 * len(texts) else "subword"


def learn(kind: str, texts: Sequence[str], most: int | None) -> State:
    if kind == "subword":
        return {"kind": kind, "model": _learn_subwords(texts, most)}
    counts = Counter(piece for text in texts for piece in (text.split() if kind == "word" else text))
    return {"kind": kind, "pieces": [piece for piece, _ in counts.most_common(most or MAX_WORDS)]}


def load_tokeniser(state: State) -> Tokeniser:
    return Subwords(state) if state["kind"] == "subword" else Listed(state)


class Listed:
    """Words or characters, from a list."""

    def __init__(self, state: State) -> None:
        self.are_words, self.pieces = state["kind"] == "word", SPECIALS + state["pieces"]
        self.numbers = {piece: number for number, piece in enumerate(state["pieces"], len(SPECIALS))}

    def encode(self, texts: Sequence[str]) -> Iterator[list[int]]:
        for text in texts:
            yield [self.numbers.get(piece, UNKNOWN) for piece in (text.split() if self.are_words else text)]

    def decode(self, tokens: list[int]) -> str:
        return (" " if self.are_words else "").join(self.pieces[token] for token in tokens)


class Subwords:
    def __init__(self, state: State) -> None:
        try:
            self.model = sentencepiece.SentencePieceProcessor(model_proto=state["model"].tobytes())
        except RuntimeError as error:
            raise ValueError("the subword model is damaged") from error
        self.pieces = SPECIALS + self.model.id_to_piece(list(range(len(SPECIALS), len(self.model))))

    def encode(self, texts: Sequence[str]) -> Iterator[list[int]]:
        return (self.model.encode(" ".join(text.split())) for text in texts)

    def decode(self, tokens: list[int]) -> str:
        return self.model.decode(tokens)


def _learn_subwords(texts: Sequence[str], most: int | None) -> np.ndarray:
    """Byte-pair encoding. A small corpus gets a small vocabulary, so that each piece is seen often."""
    characters = len({character for text in texts for character in text})
    if most and most < characters + 5:
        raise InputError(f"data.vocabulary should be at least {characters + 5}, to hold every character")
    size = most or characters + int(np.clip(3 * sum(map(len, texts)) ** 0.5, 100, 16_000))
    # SentencePiece drops its special pieces from the text, so they get names that no text has.
    specials: State = {f"{name}_piece": f"\uf8f0{name}" for name in ("pad", "unk", "bos", "eos")}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(" ".join(text.split()) for text in texts), model_writer=(model := io.BytesIO()),
        model_type="bpe", vocab_size=size, hard_vocab_limit=False, character_coverage=1.0,
        normalization_rule_name="identity", max_sentence_length=2**15, num_threads=1, minloglevel=2,
        pad_id=PAD, unk_id=UNKNOWN, bos_id=START, eos_id=END, **specials,
    )  # fmt: skip
    return np.frombuffer(model.getvalue(), np.uint8)
