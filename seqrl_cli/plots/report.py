"""One HTML file that needs nothing else, and runs no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from seqrl_cli.numerics.formatting import number
from seqrl_cli.plots.style import save


def write_report(
    path: Path, title: str, groups: Sequence[Mapping[str, Any]], figures: dict[str, Figure]
) -> Path:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    environment.filters["number"] = number
    images = {
        name: base64.b64encode(save(figure, io.BytesIO()).getvalue()).decode()
        for name, figure in figures.items()
    }
    page = environment.get_template("report.html").render(title=title, groups=groups, images=images)
    path.write_text(page, "utf-8", "replace")
    return path
