"""One HTML file that needs nothing else, and runs no script."""

import base64
from typing import Any

import jinja2
from matplotlib.figure import Figure

from seqrl_cli.numerics.formatting import number
from seqrl_cli.plots.style import render
from seqrl_cli.plots.text import drawable


def report(title: str, figures: dict[str, Figure], **content: Any) -> bytes:
    """`content` is what report.html lays out: `groups`, `tables` and `settings`."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    environment.filters["number"] = number
    images = {name: base64.b64encode(render(figure, "png")).decode() for name, figure in figures.items()}
    page = environment.get_template("report.html").render(title=title, images=images, **content)
    return drawable(page).encode()
