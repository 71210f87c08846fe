import pytest

import seqrl_cli
from seqrl_cli.trainers.seq2seq import tokens
from seqrl_cli.trainers.seq2seq.sentences import SPELLINGS, Sentences


@pytest.mark.parametrize(
    ("text", "spell", "expected"),
    [
        ("plain old text", str.upper, "PLAIN OLD TEXT"),
        ("old 李 ▁ text", str, "old 李 ▁ text"),
        ("old 李 ▁ text", str.lower, "old 李 ▁ text"),
        ("old 李 ▁ text", str.upper, "OLD 李 ▁ TEXT"),
    ],
)
def test_copied_subwords_spell_the_text(text, spell, expected):
    subwords = tokens.load_tokeniser(tokens.learn("subword", ["plain old text"], None))
    sentences = Sentences(subwords.encode([text]))
    sentences.allow_copying([subwords.cut(text)], subwords.pieces)
    copied = sentences.copies[:-1, SPELLINGS.index(spell)].tolist()
    assert subwords.decode(copied, sentences.extras_of(0)) == expected


def test_n_best_lists_do_not_depend_on_the_batch(here):
    (here / "bits.tsv").write_text("".join(f"{n:b}\t{n:b}\n" for n in range(60)))
    model = {"pointer": True, "hidden": [8], "embedding": 8}
    data = {"train": "bits.tsv", "source_tokens": "char"}
    config = {"trainer": "seq2seq", "threads": 1, "data": data, "model": model, "train": {"steps": 20}}
    run = seqrl_cli.train(config, "run")
    lines = ["1", "101", "unseen"]
    alone, together = (run.predict(lines, {"eval.nbest": 12, "eval.batch_size": size}) for size in (1, 3))
    assert alone.text.tolist() == together.text.tolist()
    assert alone.score.tolist() == pytest.approx(together.score.tolist(), abs=1e-4)
