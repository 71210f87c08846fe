"""From text to token numbers and back. No text stands for a special token, so `</s>` is ordinary."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import sentencepiece

from seqrl_cli.contract import InputError, State

PAD, UNKNOWN, START, END = range(4)
SPECIALS = ["", "\ufffd", "", "(end)"]  # How those four are shown.
MAX_WORDS = 50_000
FEW_WORDS = 1000
RARE_SHARE = 0.01  # The share of words seen just once foretells the share that will be new.
WORDS_IN_A_SENTENCE = 3  # Texts with fewer, on average, are single words or have no spaces.
ESCAPE = "\uf8f1"  # A character for private use.
SPACE_MARK = "▁"  # SentencePiece's sign for a space.
BYTE_PIECES = frozenset(f"<0x{byte:02X}>" for byte in range(256))  # And its names for bytes.


class Tokeniser(Protocol):
    pieces: list[str]

    def encode(self, texts: Sequence[str]) -> Iterator[list[int]]: ...

    def cut(self, text: str) -> list[str]:
        """A piece for each token, known or not."""

    def decode(self, tokens: list[int], extras: Sequence[str] = ()) -> str:
        """Tokens beyond the vocabulary stand for the extras."""


def suitable_tokens(texts: Sequence[str]) -> str:
    """Words if there are few of them; characters for single words and unspaced scripts; else subwords."""
    words = Counter(word for text in texts for word in text.split())
    seen_once = sum(count == 1 for count in words.values())
    if len(words) <= FEW_WORDS and seen_once <= RARE_SHARE * words.total():
        return "word"
    return "char" if words.total() < WORDS_IN_A_SENTENCE * len(texts) else "subword"


def learn(kind: str, texts: Sequence[str], most: int | None, byte_fallback: bool = True) -> State:
    if kind == "subword":
        return {"kind": kind, "model": _learn_subwords(texts, most, byte_fallback)}
    cut = str.split if kind == "word" else list
    counts = Counter(piece for text in texts for piece in cut(text))
    return {"kind": kind, "pieces": [piece for piece, _ in counts.most_common(most or MAX_WORDS)]}


def extended(old: State, new: State) -> State:
    """The old tokens under their old numbers, and then the new ones. Subwords can spell anything already."""
    if old["kind"] == "subword":
        return old
    return old | {"pieces": list(dict.fromkeys(old["pieces"] + new["pieces"]))}


def load_tokeniser(state: State) -> Tokeniser:
    return Subwords(state) if state["kind"] == "subword" else Listed(state)


class Listed:
    """Words or characters, from a list."""

    def __init__(self, state: State) -> None:
        self.are_words = state["kind"] == "word"
        self.pieces = SPECIALS + state["pieces"]
        self.numbers = {piece: number for number, piece in enumerate(state["pieces"], len(SPECIALS))}

    def cut(self, text: str) -> list[str]:
        return text.split() if self.are_words else list(text)

    def encode(self, texts: Sequence[str]) -> Iterator[list[int]]:
        for text in texts:
            yield [self.numbers.get(piece, UNKNOWN) for piece in self.cut(text)]

    def decode(self, tokens: list[int], extras: Sequence[str] = ()) -> str:
        return (" " if self.are_words else "").join(spelt(tokens, self.pieces, extras))


class Subwords:
    def __init__(self, state: State) -> None:
        try:
            self.model = sentencepiece.SentencePieceProcessor(model_proto=state["model"].tobytes())
        except RuntimeError as error:
            raise ValueError("the subword model is damaged") from error
        self.pieces = SPECIALS + self.model.id_to_piece(list(range(len(SPECIALS), len(self.model))))
        self.has_bytes = self.model.is_byte(len(SPECIALS))

    def cut(self, text: str) -> list[str]:
        return self.model.encode(_escaped(text, self.has_bytes), out_type=str)

    def encode(self, texts: Sequence[str]) -> Iterator[list[int]]:
        return (self.model.encode(_escaped(text, self.has_bytes)) for text in texts)

    def decode(self, tokens: list[int], extras: Sequence[str] = ()) -> str:
        if max(tokens, default=0) < len(self.pieces):
            text = self.model.decode(tokens)
        else:
            # SentencePiece leaves a piece that it does not know as it is, with its sign for a space.
            text = self.model.decode(spelt(tokens, self.pieces, extras))
            text = text.replace(SPACE_MARK, " ").lstrip(" ")
        if not self.has_bytes:
            return text
        # A line out for each line in, whichever bytes were written.
        return _unescaped(text).replace("\n", " ")


def spelt(tokens: list[int], pieces: list[str], extras: Sequence[str]) -> list[str]:
    count = len(pieces)
    spellings = []
    for token in tokens:
        if token < count:
            spellings.append(pieces[token])
        elif token < count + len(extras):  # A NaN score may pick one beyond even the source's own.
            spellings.append(extras[token - count])
    return spellings


def _escaped(text: str, keeps_everything: bool) -> str:
    """SentencePiece would turn its own sign for a space into a space."""
    if not keeps_everything:
        return " ".join(text.split())
    return text.replace(ESCAPE, 2 * ESCAPE).replace(SPACE_MARK, f"{ESCAPE}_")


def _unescaped(text: str) -> str:
    def original(escape: re.Match[str]) -> str:
        return SPACE_MARK if escape[1] == "_" else escape[1]

    return re.sub(f"{ESCAPE}(.)", original, text)


def _learn_subwords(texts: Sequence[str], most: int | None, byte_fallback: bool) -> np.ndarray:
    """Byte-pair encoding. A small corpus gets a small vocabulary, so that each piece is seen often."""
    escaped = [_escaped(text, byte_fallback) for text in texts]
    characters = len(set().union(*(escaped if byte_fallback else texts)))
    fewest = characters + len(SPECIALS) + 1  # One more for SPACE_MARK.
    if most and most < fewest:
        raise InputError(f"data.vocabulary should be at least {fewest}, to hold every character")
    corpus_length = sum(map(len, texts))
    merges = int(np.clip(3 * corpus_length**0.5, 100, 16_000))
    size = most or characters + merges
    # SentencePiece drops its special pieces from the text, so they get names that no text has.
    specials: State = {f"{name}_piece": f"\uf8f0{name}" for name in ("pad", "unk", "bos", "eos")}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(escaped),
        model_writer=model,
        model_type="bpe",
        vocab_size=size + len(BYTE_PIECES) * byte_fallback,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=byte_fallback,
        normalization_rule_name="identity",
        max_sentence_length=2**15,
        num_threads=1,
        minloglevel=2,
        pad_id=PAD,
        unk_id=UNKNOWN,
        bos_id=START,
        eos_id=END,
        **specials,
    )
    return np.frombuffer(model.getvalue(), np.uint8)
