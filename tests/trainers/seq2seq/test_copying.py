from pathlib import Path
from random import Random

import pandas as pd
import pytest

import seqrl_cli
from seqrl_cli.tables.pairs import read_pairs
from seqrl_cli.trainers.seq2seq import tokens
from seqrl_cli.trainers.seq2seq.copying import Stretcher, shows_copying
from seqrl_cli.trainers.seq2seq.inputs import read_sources
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.settings import PairData
from seqrl_cli.trainers.seq2seq.tasks import generate

SMALL = {"trainer": "seq2seq", "threads": 1, "model": {"hidden": [48], "embedding": 24}}


def orders(count):
    rng = Random(0)
    for _ in range(count):
        name = "".join(rng.choices("abcdefghiklmnoprstuv", k=rng.randint(3, 6))).title()
        number = rng.randrange(1, 1000)
        yield f"{number} to {name}", f"{name.upper()}: {number}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    pd.DataFrame(orders(2000), columns=["said", "meant"]).iloc[:, ::-1].to_csv(folder / "t.csv")
    data = {"train": folder / "t.csv", "source": "said", "target": "meant"}
    return seqrl_cli.train(SMALL | {"data": data, "train": {"steps": 500, "lr": 0.015}}, folder / "run")


def test_new_longer_and_unseen_text_is_copied_and_named(run, caplog):
    found = run.predict(["12 to Bob", "1234567 to Abel Tasman", "5 to Müller"])
    assert found == ["BOB: 12", "ABEL TASMAN: 1234567", "MÜLLER: 5"]
    assert "line 2: unlike the training data, with a greater length" in caplog.text
    assert "line 3: unlike the training data, with unseen characters" in caplog.text


def test_the_test_reports_unfamiliar_sources_apart(run, here):
    Path("new.tsv").write_text("12 to Bob\tBOB: 12\n5 to Müller\twrong\n", encoding="utf-8")
    evaluation = run.evaluate({"data.test": "new.tsv"})
    assert evaluation.scores["exact_match"] == 0.5
    assert any("unseen characters (1)" in note and "exact_match 0." in note for note in evaluation.notes)


def test_a_string_is_a_line_unless_it_names_a_file_and_a_table_gives_its_column(run, here):
    Path("in.txt").write_text("7 to Eva\n")
    for source in "7 to Eva", "in.txt", pd.DataFrame({"other": [1], "said": ["7 to Eva"]}):
        assert run.predict(source) == ["EVA: 7"]


def test_n_best_lists_are_ranked_and_distinct(run):
    table = run.predict(["12 to Bob", "3 to Ann"], {"eval.nbest": 3})
    assert table[["line", "rank"]].to_numpy().tolist() == [
        [line, rank] for line in (1, 2) for rank in (1, 2, 3)
    ]
    assert table.text[::3].tolist() == ["BOB: 12", "ANN: 3"] and table.text.is_unique
    assert (table.groupby("line").score.diff().dropna() <= 0).all()


def test_reversing_carries_over_to_twice_the_length(tmp_path):
    data = {"task": "reverse", "length": 6, "size": 3000, "holdout": 50}
    run = seqrl_cli.train(SMALL | {"data": data, "train": {"steps": 300, "lr": 0.02}}, tmp_path)
    lines = [" ".join(Random(seed).choices("abcdefg", k=12)) for seed in range(50)]
    assert sum(found == line[::-1] for found, line in zip(run.predict(lines), lines, strict=True)) >= 45


def test_the_transformer_learns(tmp_path):
    data = {"task": "reverse", "length": 4, "size": 3000, "holdout": 100}
    model = {"kind": "transformer", "hidden": [32], "heads": 2, "feedforward": 64}
    run = seqrl_cli.train(
        SMALL | {"data": data, "model": model, "train": {"steps": 400, "lr": 0.01}}, tmp_path
    )
    assert run.record.scores["exact_match"] > 0.9


@pytest.mark.parametrize(
    ("task", "copies"), [("copy", True), ("reverse", True), ("numbers", False), ("grammar", False)]
)
def test_copying_is_told_from_translating(task, copies):
    assert shows_copying(generate(PairData(task=task, size=500))) == copies


def test_stretched_pairs_obey_the_rule_of_the_real_ones():
    stretched = Stretcher(list(orders(500)), seed=0).more_pairs()
    assert len(stretched) > 100
    for source, target in stretched:
        number, name = source.split(" to ", 1)
        assert target == f"{name.upper()}: {number}"
    with_commas = [(f"{n} EUR", f"€{n:,}") for n in range(5, 9000, 7)]
    assert not Stretcher(with_commas, seed=0).more_pairs()


@pytest.mark.parametrize(
    "text", ["これはとてもいいですね", "ภาษาไทยไม่มีช่องว่าง", "我们今天去公园散步", "two words"]
)
def test_a_perfect_translation_scores_100_in_any_script(text):
    assert Scorer([text])([text])["bleu"] == pytest.approx(100)


def test_subwords_spell_what_they_never_saw():
    tokeniser = tokens.load_tokeniser(tokens.learn("subword", ["plain old text"], None))
    text = "naïve\u00a0李 ▁ 🙂"
    assert tokeniser.decode(next(tokeniser.encode([text]))) == text


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("a.tsv", "Source\tTarget\nx\ty\n", []),
        ("b.tsv", "n\tto\tfrom\n1\ty\tx\n", ["from", "to"]),
        ("c.csv", "de;en\nx;y\n", []),
    ],
)
def test_a_header_is_no_pair(here, name, content, names):
    Path(name).write_text(content)
    assert read_pairs(Path(name), names=names) == [("x", "y")]


@pytest.mark.parametrize(
    ("content", "options", "warns"),
    [
        ("cat,Katze\ndog,Hund\n", {}, True),
        ("cat,Katze\ndog,Hund\n", {"header": False}, False),
        ("cat,Katze\ndog,Hund\n", {"header": True}, False),
        ("cat,Katze\ndog,Hund\n", {"names": ["cat", "Katze"]}, False),
        ("Source,Target\ndog,Hund\n", {}, False),
        ("1,one\n2,two\n", {}, False),
    ],
)
def test_a_row_that_may_be_a_pair_is_not_silently_taken_for_the_header(here, caplog, content, options, warns):
    Path("pairs.csv").write_text(content)
    read_pairs(Path("pairs.csv"), **options)
    assert ("was taken for the column names" in caplog.text) == warns


@pytest.mark.parametrize("mark", [",", ";"])
def test_a_table_said_to_have_no_header_keeps_its_first_pair(here, mark):
    pairs = [("taxi", "taxi"), ("cat", "Katze"), ("dog", "Hund")]
    Path("pairs.csv").write_text("".join(f"{source}{mark}{target}\n" for source, target in pairs))
    assert read_pairs(Path("pairs.csv"), header=False) == pairs


def test_predict_says_when_it_takes_a_line_for_the_header(here, caplog):
    Path("in.csv").write_text("cat\ndog\n")
    texts, _, _ = read_sources("in.csv", PairData(train="pairs.tsv"), "")
    assert texts == ["dog"] and "'cat' was taken for the column names" in caplog.text


def test_a_short_list_of_names_still_shows_copying():
    names = [
        f"{a}{b}".title() for a in ("an", "be", "ro", "li", "ka", "mu") for b in ("na", "to", "ri", "mes")
    ]
    assert shows_copying([(f"{first} {last}", f"{last}, {first[0]}.") for first in names for last in names])


def test_predict_takes_the_source_column_of_a_file_of_pairs(run, here):
    Path("pairs.tsv").write_text("meant\tsaid\nx\t7 to Eva\n")
    assert run.predict("pairs.tsv") == ["EVA: 7"]
