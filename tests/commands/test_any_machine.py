"""Odd file names, locales and streams. These need a process of their own."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from seqrl_cli import load

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")

SEQRL = [sys.executable, "-m", "seqrl_cli"]
CODES = "\x1b[31m\x1b]0;title\x07"


def write_fit(folder, config="fit.yaml", table="table.csv", y="y"):
    rows = "".join(f"{x},{2 * x + x % 3}\n" for x in range(30))
    (folder / table).write_text(f"x,{y}\n{rows}", "utf-8")
    (folder / config).write_text(f"trainer: fit\ndata.path: {table!a}\n".replace("'", '"'))


def test_names_that_are_not_utf8(tmp_path):
    folder, config, table, run = map(os.fsdecode, [b"d\xff", b"c\xfe.yaml", b"t\xfd.csv", b"r\xfc"])
    folder = tmp_path / folder
    folder.mkdir()
    write_fit(folder, config, table)
    result = subprocess.run([*SEQRL, "train", config, "--out", run], cwd=folder, capture_output=True)
    assert result.stdout == b"r\xfc\n", result.stderr
    stored = load(folder / run)
    assert stored.config.data.path == folder / table
    assert stored.evaluate().scores == pytest.approx(stored.record.scores)


def test_an_ascii_locale_reads_names_as_utf8(tmp_path):
    write_fit(tmp_path, table="données.csv", y="température")
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    words = [*SEQRL, "check", "fit.yaml", "data.y=température"]
    result = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True)
    assert "y: [température]" in result.stdout.decode(), result.stderr


def test_training_with_every_standard_stream_closed(here):
    words = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *SEQRL, "train", "tiny.yaml", "--out", "run"]
    assert subprocess.run(words).returncode == 0
    assert load("run").record.status == "finished"


def test_a_closed_input_gets_one_message(seqrl, here):
    write_fit(here)
    seqrl("train", "fit.yaml", "--out", "run")
    words = ["sh", "-c", '"$@" <&-', "sh", *SEQRL, "predict", "run", "-"]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.stderr.startswith("error: standard input")
    assert result.stderr.count("\n") == 1


def test_control_codes_in_a_name_reach_files_but_not_the_terminal(seqrl, here):
    write_fit(here, y=f"y{CODES}")
    seqrl("train", "fit.yaml", "--out", "run")
    assert CODES.encode() in seqrl("predict", "run", "table.csv").stdout_bytes
    screen, terminal = os.openpty()
    subprocess.run([*SEQRL, "predict", "run", "table.csv"], stdout=terminal, stderr=terminal, timeout=60)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while block := file.read(4096):
            shown += block
    assert b"title" in shown
    assert b"\x1b[31m" not in shown
    assert b"\x1b]" not in shown


def test_a_tables_header_is_text_too(capsys):
    from seqrl_cli.commands.terminal import print_table

    print_table(["a\x1b[2J", "b\nc"], [[1, 2]], sys.stdout)
    assert capsys.readouterr().out == "a\ufffd[2J  b c\n1      2\n"
