"""A comparison as a table: for the terminal, for Markdown and for LaTeX."""

import math
import re
from typing import Any

from seqrl_cli.numerics.formatting import number

Row = dict[str, Any]
LATEX_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
LATEX_SIGNS |= {sign: "\\" + sign for sign in "&%$#_{}"}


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
    difference = "reference" if row["group"] == row["against"] else number(row["difference"])
    return {
        "difference": difference,
        "its 95% interval": interval(row["difference_low"], row["difference_high"]),
    }


def _for_a_paper(rows: list[Row], checkpoint: str) -> tuple[list[list[str]], str]:
    """The header and the lines below it; and a caption."""
    scores = list(dict.fromkeys(row["score"] for row in rows if row["score"]))
    title = f"test {scores[0]}" if len(scores) == 1 else "test score"
    lines = []
    for row in rows:
        line = {
            "group": row["group"],
            "seeds": str(len(row["scores"])),
            "validation": number(row["validation"]),
        }
        line |= {"score": row["score"] or "-"} if len(scores) > 1 else {}
        line |= {title: number(row["mean"]), "95% interval": interval(row["ci_low"], row["ci_high"])}
        lines.append(line | _difference(row))
    which = "best checkpoint, as chosen on validation" if checkpoint == "best" else "last checkpoint"
    caption = f"Mean {title} over seeds, of each run's {which}, with a bootstrap interval."
    if "against" in rows[0]:
        caption += f" Differences are from {rows[0]['against']}, with Welch's interval."
    baselines = dict.fromkeys(cells(row)["baselines"] for row in rows if row["baselines"])
    caption += f" Baselines: {'; '.join(baselines)}." if baselines else ""
    if unscored := sum(row["failed"] + row["unfinished"] for row in rows):
        caption += f" Runs that failed or are unfinished, and are left out: {unscored}."
    return [list(lines[0]), *(list(line.values()) for line in lines)], caption


def markdown(rows: list[Row], checkpoint: str) -> str:
    def escaped(text: str) -> str:
        # An underscore within a word is plain text already.
        return re.sub(r"[\\`*\[\]<>|$&~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))

    (header, *body), caption = _for_a_paper(rows, checkpoint)
    rule = ["---", *["---:"] * (len(header) - 1)]
    lines = [list(map(escaped, header)), rule, *(list(map(escaped, line)) for line in body)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{escaped(caption)}"


def latex(rows: list[Row], checkpoint: str) -> str:
    def escaped(text: str) -> str:
        text = "".join(LATEX_SIGNS.get(character, character) for character in " ".join(text.split()))
        return re.sub(r"(?<![\w=.-])-(?=\d)", "$-$", text)  # A minus, not a hyphen.

    table, caption = _for_a_paper(rows, checkpoint)
    header, *body = (" & ".join(map(escaped, line)) + r" \\" for line in table)
    tabular = [
        rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}",
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
    ]
    opening = [r"\begin{table}", r"\centering", rf"\caption{{{escaped(caption)}}}"]
    return "\n".join([*opening, *tabular, r"\end{tabular}", r"\end{table}"])
