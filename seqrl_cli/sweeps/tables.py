"""A comparison as a table: for the terminal, for Markdown and for LaTeX."""

import math
import re
from typing import Any

from seqrl_cli.numerics.formatting import number

Row = dict[str, Any]
LATEX_SIGNS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # At the start of a row, these would be read as options of the line break before it.
    **{sign: "{" + sign + "}" for sign in "[]*"},
}
MINUS = re.compile(r"(?<![\w=.-])-(?=\d)")  # Before a number, and not inside a word such as 1e-5.
MARKDOWN_SIGN = re.compile(r"[\\`*\[\]<>|$&~]")
# An underscore between two letters or digits is plain text already.
LOOSE_UNDERSCORE = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


def interval(low: float, high: float) -> str:
    return "-" if math.isnan(low) else f"{number(low)} to {number(high)}"


def cells(row: Row) -> dict[str, Any]:
    """All that the terminal shows of a group."""
    baselines = (f"{name} {number(value)}" for name, value in row["baselines"].items())
    shown = {
        "group": row["group"],
        "runs": row["count"],
        "failed": row["failed"],
        "unfinished": row["unfinished"],
        "warned": row["warned"],
        "validation": number(row["validation"]),
        "score": row["score"] or "-",
        "mean": number(row["mean"]),
        "95% interval": interval(row["ci_low"], row["ci_high"]),
        "IQM": number(row["iqm"]),
        "P(beats best other)": number(row["p_beats_best_other"]),
    }
    return shown | _difference(row) | {"baselines": ", ".join(baselines) or "-"}


def _difference(row: Row) -> dict[str, str]:
    if "against" not in row:
        return {}
    is_reference = row["group"] == row["against"]
    difference = "reference" if is_reference else number(row["difference"])
    return {
        "difference": difference,
        "its 95% interval": interval(row["difference_low"], row["difference_high"]),
    }


def _for_a_paper(rows: list[Row], checkpoint: str) -> tuple[list[str], list[list[str]], str]:
    """The header, the lines below it, and a caption."""
    score_names = list(dict.fromkeys(row["score"] for row in rows if row["score"]))
    title = f"test {score_names[0]}" if len(score_names) == 1 else "test score"
    lines = []
    for row in rows:
        line = {
            "group": row["group"],
            "seeds": str(len(row["scores"])),
            "validation": number(row["validation"]),
        }
        if len(score_names) > 1:
            line["score"] = row["score"] or "-"
        line[title] = number(row["mean"])
        line["95% interval"] = interval(row["ci_low"], row["ci_high"])
        lines.append(line | _difference(row))
    header = list(lines[0])
    body = [list(line.values()) for line in lines]
    return header, body, _caption(rows, title, checkpoint)


def _caption(rows: list[Row], title: str, checkpoint: str) -> str:
    which = "best checkpoint, as chosen on validation" if checkpoint == "best" else "last checkpoint"
    caption = f"Mean {title} over seeds, of each run's {which}, with a bootstrap interval."
    if "against" in rows[0]:
        caption += f" Differences are from {rows[0]['against']}, with Welch's interval."
    baselines = dict.fromkeys(cells(row)["baselines"] for row in rows if row["baselines"])
    if baselines:
        caption += f" Baselines: {'; '.join(baselines)}."
    if not all(row["has_test"] for row in rows):
        caption += " Runs with data.holdout 0 have no test apart from validation."
    unscored = sum(row["failed"] + row["unfinished"] for row in rows)
    if unscored:
        caption += f" Runs that failed or are unfinished, and are left out: {unscored}."
    return caption


def markdown(rows: list[Row], checkpoint: str) -> str:
    header, body, caption = _for_a_paper(rows, checkpoint)
    alignments = ["---"] + ["---:"] * (len(header) - 1)  # Labels to the left, and numbers to the right.
    lines = [_markdown_line(header), _markdown_line(alignments)]
    lines += [_markdown_line(line) for line in body]
    return "\n".join([*lines, "", _markdown_text(caption)])


def _markdown_line(texts: list[str]) -> str:
    return "| " + " | ".join(map(_markdown_text, texts)) + " |"


def _markdown_text(text: str) -> str:
    one_line = " ".join(text.split())
    escaped = MARKDOWN_SIGN.sub(r"\\\g<0>", one_line)
    return LOOSE_UNDERSCORE.sub(r"\\_", escaped)


def latex(rows: list[Row], checkpoint: str) -> str:
    header, body, caption = _for_a_paper(rows, checkpoint)
    alignments = "l" + "r" * (len(header) - 1)
    lines = [
        r"\begin{table}",
        r"\centering",
        r"\caption{" + _latex_text(caption) + "}",
        r"\begin{tabular}{" + alignments + "}",
        r"\hline",
        _latex_line(header),
        r"\hline",
        *map(_latex_line, body),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _latex_line(texts: list[str]) -> str:
    return " & ".join(map(_latex_text, texts)) + r" \\"


def _latex_text(text: str) -> str:
    one_line = " ".join(text.split())
    escaped = "".join(LATEX_SIGNS.get(character, character) for character in one_line)
    return MINUS.sub("$-$", escaped)
