"""Users' text in pictures and pages. Control codes have no glyph, and XML forbids them."""

import re
from functools import partial

from matplotlib.axis import Axis
from matplotlib.category import StrCategoryFormatter
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, Formatter, FuncFormatter

_UNDRAWABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_WORD_FORMATTERS = (FixedFormatter, FuncFormatter, StrCategoryFormatter)


def drawable(text: object) -> str:
    return _UNDRAWABLE.sub("\ufffd", str(text)).replace("\t", " ")


def make_drawable(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_text(drawable(text.get_text()))
    # The labels of ticks are made anew at each drawing.
    for axis in figure.findobj(Axis):
        if isinstance(major := axis.get_major_formatter(), _WORD_FORMATTERS):
            axis.set_major_formatter(partial(_tick_label, major))
        if isinstance(minor := axis.get_minor_formatter(), _WORD_FORMATTERS):
            axis.set_minor_formatter(partial(_tick_label, minor))


def _tick_label(formatter: Formatter, value: float, position: int | None) -> str:
    return drawable(formatter(value, position))
