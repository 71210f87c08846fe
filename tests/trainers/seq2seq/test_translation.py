import pandas as pd
import pytest
import sacrebleu

import seqrl_cli
from seqrl_cli import InputError
from seqrl_cli.trainers.seq2seq import tokens
from seqrl_cli.trainers.seq2seq.corpus import split
from seqrl_cli.trainers.seq2seq.settings import PairData
from seqrl_cli.trainers.seq2seq.tasks import generate, in_words

REVERSE = {
    "trainer": "seq2seq",
    "threads": 1,
    "data": {"task": "reverse", "length": 5, "size": 4000, "holdout": 100},
    "model": {"kind": "lstm", "hidden": [32], "embedding": 16},
    "train": {"steps": 300, "lr": 0.02},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return seqrl_cli.train(REVERSE, tmp_path_factory.mktemp("reverse"))


def test_it_learns_and_sacrebleu_agrees_with_the_scores(run):
    table, scores = pd.read_csv(run.path / "translations.csv"), run.record.scores
    assert scores["exact_match"] == (table.translation == table.source.str[::-1]).mean() > 0.95
    assert scores["bleu"] == sacrebleu.corpus_bleu(list(table.translation), [list(table.reference)]).score
    assert (
        run.record.baselines["copy"]["chrf"]
        == sacrebleu.corpus_chrf(list(table.source), [list(table.reference)]).score
    )


def test_one_line_out_for_each_line_in_at_any_batch_size(run, seqrl):
    lines = [source for source, _ in generate(PairData(task="copy", length=9, size=80))]
    lines[:4] = ["a b c", "", "  ", "d\u2028e unknown"]
    outputs = [
        seqrl("predict", run.path, "-", f"eval.batch_size={size}", input="\n".join(lines)).stdout
        for size in (1, 7, 64)
    ]
    assert outputs[0] == outputs[1] == outputs[2]
    assert outputs[0].startswith("c b a\n\n\n") and outputs[0].count("\n") == len(lines)


def test_an_input_past_the_limit_is_refused_by_line(run):
    with pytest.raises(InputError, match="line 2: it has 1,001 tokens"):
        run.predict(["a", "a " * 1001])


def test_over_long_pairs_are_counted_and_only_training_text_gives_tokens(here):
    (here / "train.tsv").write_text("a b\tA B\n" * 9 + "a a a a\tA\n" * 2)
    (here / "test.tsv").write_text("secret\tSECRET\n")
    (here / "valid.tsv").write_text("hidden\tHIDDEN\n")
    data = {"train": "train.tsv", "valid": "valid.tsv", "test": "test.tsv", "max_length": 3}
    run = seqrl_cli.train(REVERSE | {"data": data}, "run", {"train.steps": 1})
    assert "left out 2 training pairs" in (here / "run/log.txt").read_text()
    assert run.directory.model_state("best")["model"]["source"]["pieces"] == ["a", "b"]


@pytest.mark.parametrize("kind", ["word", "char", "subword"])
def test_special_looking_text_is_ordinary(kind):
    texts = ["say <unk> and </s> or <s> <pad>", "naïve ＡＢ ﬁ ▁x \uf8f1_"]
    tokeniser = tokens.load_tokeniser(tokens.learn(kind, texts, None))
    for text, encoded in zip(texts, tokeniser.encode(texts), strict=True):
        assert min(encoded) > tokens.END
        assert tokeniser.decode(encoded) == text


def test_default_tokens_suit_the_text():
    numbers = range(3000)
    assert tokens.suitable_tokens([f"我有{n}只猫。" for n in numbers]) == "char"
    assert tokens.suitable_tokens([f"I have {n} cats." for n in numbers]) == "subword"
    assert tokens.suitable_tokens([in_words(n) for n in numbers]) == "word"


@pytest.mark.parametrize("task", ["copy", "reverse", "dates", "numbers", "grammar"])
def test_equal_sources_stay_on_one_side(task):
    data = PairData(task=task, size=500)
    corpus = split(generate(data) * 2, data)
    sides = [{source for source, _ in pairs} for pairs in vars(corpus).values()]
    assert all(sides) and sum(map(len, sides)) == len(set.union(*sides))


def test_numbers_in_words():
    assert in_words(90_317) == "ninety thousand three hundred seventeen"
    assert [in_words(n) for n in (0, 42, 100_000)] == ["zero", "forty two", "one hundred thousand"]


def test_test_sources_that_were_trained_on_are_counted(run, here):
    data = run.config.data
    (source, target), _ = split(generate(data), data).train[:2]
    (here / "test.tsv").write_text(f"{source}\t{target}\nnew words\twords new\n")
    warnings = run.evaluate({"data.test": "test.tsv"}).warnings
    assert "1 of the 2 test sources were trained on" in " ".join(warnings)
    assert "trained on" not in " ".join(run.record.warnings)


def test_predict_writes_a_real_table_and_never_over_its_input(run, seqrl, here):
    (here / "in.txt").write_text("a b\n")
    text = seqrl("predict", run.path, "in.txt").stdout
    seqrl("predict", run.path, "in.txt", "--out", "out.parquet")
    assert pd.read_parquet("out.parquet").output.tolist() == text.splitlines()
    assert "is the input" in seqrl("predict", run.path, "in.txt", "--out", "./in.txt", status=2).stderr
