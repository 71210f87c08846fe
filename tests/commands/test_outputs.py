"""No output takes the place of a source, or appears in part."""

import io
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import seqrl_cli
from seqrl_cli.contract import InputError
from seqrl_cli.plots.style import panels, render
from seqrl_cli.runner.outputs import write_output
from seqrl_cli.tables.reading import read_table

SEQRL = [sys.executable, "-m", "seqrl_cli"]
FIT = "trainer: fit\ndata: {path: data.csv, x: [x], y: [y]}\nmodel: {kind: polynomial, degree: 1}\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, pipes and limits")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def train_line(seqrl, y="y", data="data.csv"):
    rows = "".join(f"{x},{2 * x + x % 3 / 100}\n" for x in range(40))
    Path(data).write_text(f"x,{y}\n{rows}")
    Path("fit.yaml").write_text(FIT.replace("[y]", json.dumps([y])).replace("data.csv", data))
    seqrl("train", "fit.yaml", "--out", "run")


@pytest.fixture
def line(seqrl):
    """A run that fits y = 2x, and some input for it."""
    train_line(seqrl)
    Path("in.csv").write_text("x\n1\n2\n")


@posix
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_predict_replaces_nothing_that_is_read(seqrl, line, link):
    Path("other.csv").write_text("x,y\n1,2\n")
    victims = {
        "in.csv": "is the input",
        "data.csv": "data that the run reads",
        "other.csv": "data that the run reads",
        "run/config.yaml": "part of the run",
        "run/checkpoints/best.safetensors": "part of the run",
    }
    for number, (victim, message) in enumerate(victims.items()):
        out = f"link{number}.csv" if link else victim
        if link:
            link(victim, out)
        before = contents()
        refusal = seqrl("predict", "run", "in.csv", "data.path=other.csv", "--out", out, status=2)
        assert message in refusal.stderr
        assert contents() == before


def test_predict_replaces_no_file_of_any_run(seqrl, line):
    shutil.copytree("run", "second")
    before = contents()
    files = [path for path in before if path.parts[0] in ("run", "second")]
    assert Path("second/coefficients.csv") in files
    for file in files:
        assert "part of the run" in seqrl("predict", "run", "in.csv", "--out", file, status=2).stderr
    assert contents() == before


@pytest.mark.parametrize("artefacts_are_listed", [True, False])
def test_an_output_inside_a_run_can_be_written_again(seqrl, line, artefacts_are_listed):
    record = json.loads(Path("run/run.json").read_text())
    assert record.pop("artefacts") == ["coefficients.csv"]
    if not artefacts_are_listed:
        Path("run/run.json").write_text(json.dumps(record | {"format": 1}))
    seqrl("predict", "run", "data.csv", "--out", "run/p.csv")
    seqrl("predict", "run", "in.csv", "--out", "run/p.csv")
    assert pd.read_csv("run/p.csv").x.tolist() == [1, 2]
    seqrl("predict", "run", "in.csv", "--out", "run/coefficients.csv", status=2)


def test_predict_does_not_replace_imported_code(seqrl, line):
    Path("guarded_module.py").write_text("answer = 42\n")
    words = ["predict", "run", "in.csv", "--import", "guarded_module.py", "--out", "guarded_module.py"]
    assert "imported code" in seqrl(*words, status=2).stderr


def test_predict_does_not_replace_redirected_input(line):
    with Path("in.csv").open("rb") as source:
        words = [*SEQRL, "predict", "run", "-", "--out", "in.csv"]
        done = subprocess.run(words, stdin=source, capture_output=True, text=True)
    assert "is the input" in done.stderr
    assert Path("in.csv").read_text() == "x\n1\n2\n"


def test_plot_does_not_replace_the_data(seqrl):
    train_line(seqrl, data="report.html")
    before = contents()
    assert "the run reads" in seqrl("plot", "run", "--format", "html", "--out", ".", status=2).stderr
    assert contents() == before


@posix
def test_video_does_not_replace_a_file_of_the_run(seqrl):
    seqrl("train", "tiny.yaml", "--out", "run")
    Path("agent.gif").symlink_to("run/checkpoints/last.safetensors")
    before = contents()
    assert "part of the run" in seqrl("eval", "run", "--video", "agent.gif", status=2).stderr
    assert contents() == before


@posix
@pytest.mark.parametrize(
    "words",
    [
        ["predict", "run", "data.csv", "--out", "out.csv"],
        ["plot", "run", "--format", "html", "--out", "."],
        ["init", "cartpole"],
    ],
)
def test_a_failed_write_changes_nothing(seqrl, line, words):
    import resource

    seqrl("plot", "run")  # Libraries fill their caches before the limit is set.
    Path("out.csv").write_text("old")
    Path("report.html").write_text("old")
    before = contents()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        refusal = seqrl(*words, status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in refusal.stderr
    assert contents() == before


def test_an_interrupted_write_changes_nothing(here):
    def blocks():
        yield b"new"
        raise KeyboardInterrupt

    before = contents()
    with pytest.raises(KeyboardInterrupt):
        write_output(Path("tiny.yaml"), blocks())
    with pytest.raises(InputError, match="cannot write"):
        write_output(here, [b"a folder"])
    assert contents() == before


@posix
def test_an_old_output_keeps_its_link_and_permissions(seqrl, line):
    Path("old.csv").touch(0o600)
    Path("out.csv").symlink_to("old.csv")
    seqrl("predict", "run", "in.csv", "--out", "out.csv")
    assert Path("old.csv").read_text() == seqrl("predict", "run", "in.csv").stdout
    assert stat.S_IMODE(Path("old.csv").stat().st_mode) == 0o600


@posix
def test_pipes_and_standard_output_are_written_into(seqrl, line):
    expected = seqrl("predict", "run", "in.csv").stdout
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        seqrl("predict", "run", "in.csv", "--out", "pipe")
        assert pipe.read() == expected
    seqrl("predict", "run", "in.csv", "--out", os.devnull)
    Path("all.txt").write_text("before\n")
    with Path("all.txt").open("ab") as log:
        subprocess.run([*SEQRL, "predict", "run", "in.csv", "--out", "/dev/stdout"], stdout=log, check=True)
    assert Path("all.txt").read_text() == f"before\n{expected}"


def test_a_column_named_like_an_output_is_kept(seqrl, line):
    printed = seqrl("predict", "run", "-", input="x,y_pred\n10,mine\n").stdout
    table = pd.read_csv(io.StringIO(printed))
    assert table.y_pred_input.tolist() == ["mine"]
    assert table.y_pred[0] == pytest.approx(20, abs=0.1)


def test_a_logged_action_is_kept(here):
    observation = {f"obs_{i}": [0.0] for i in range(4)}
    table = seqrl_cli.train("tiny.yaml").predict(observation | {"action": ["left"]})
    assert table.action_input.tolist() == ["left"]
    assert table.action[0] == table[["q_0", "q_1"]].to_numpy().argmax()


def test_a_renamed_column_takes_no_other_name():
    table = read_table({"a": [1], "a_input": [2]}, ["a", "a_input"])
    assert table.beside({"a": [3]}).to_dict("list") == {"a_input_input": [1], "a_input": [2], "a": [3]}


@pytest.mark.parametrize("file_format", ["svg", "png", "pdf"])
def test_control_codes_are_drawn_as_a_mark_in_every_text(file_format):
    def picture(text):
        figure, (axes,) = panels()
        axes.plot([text, "b"], [0, 1], label=text)
        axes.set_yticks([0, 1], [text, "b"])
        axes.set(xlabel=text, ylabel=text, title=text)
        axes.annotate(text, (0, 0))
        figure.suptitle(text)
        figure.legend()
        return render(figure, file_format)

    hostile = picture("a\x1b\x00\x07\udcff\uffff<--&")
    if file_format == "svg":
        assert ElementTree.fromstring(hostile).tag.endswith("svg")
    elif file_format == "png":
        assert hostile == picture("a" + "\ufffd" * 5 + "<--&")
    else:
        assert hostile.startswith(b"%PDF")


def test_a_column_name_stays_text_in_plots_and_the_report(seqrl):
    train_line(seqrl, y="<script>\x1b[31m\x07")
    files = seqrl("plot", "run", "--format", "svg").stdout.splitlines()
    assert {ElementTree.parse(file).getroot().tag[-3:] for file in files} == {"svg"}
    page = Path(seqrl("plot", "run", "--format", "html").stdout.strip()).read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "\x1b" not in page
    assert "<script>" not in page


def test_warnings_show_in_the_listing_and_the_report(seqrl, line):
    shutil.copytree("run", "warned")
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(record | {"warnings": []}))
    Path("warned/run.json").write_text(json.dumps(record | {"warnings": ["too <few> rows"]}))
    header, clean, warned = seqrl("ls", ".").stdout.splitlines()
    assert header.endswith("warnings")
    assert "!" not in clean
    assert warned.endswith("! 1")
    listed = json.loads(seqrl("ls", ".", "--json").stdout)
    assert [run["warnings"] for run in listed] == [[], ["too <few> rows"]]
    for runs, is_shown in [(["run"], False), (["warned"], True), (["run", "warned"], True)]:
        page = Path(seqrl("plot", *runs, "--format", "html").stdout.strip()).read_text("utf-8")
        assert ("too &lt;few&gt; rows" in page) == is_shown
