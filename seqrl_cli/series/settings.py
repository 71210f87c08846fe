"""Which columns of a table hold the series, and how its times are written."""

from typing import Annotated, Literal

from pydantic import Field

from seqrl_cli.config.settings import setting
from seqrl_cli.tables.settings import Names, TableSettings


class SeriesSettings(TableSettings):
    target: Names | None = setting(
        None, "The column or columns to forecast. Default: the only column of numbers."
    )
    time: Names | Annotated[list[str], Field(max_length=0)] | None = setting(
        None, "The time column, several as in [year, month], or [] for file order. Default: the dates."
    )
    id: Names | None = setting(None, "The column or columns that tell several series apart.")
    known: Names | None = setting(None, "Input columns known in advance, such as a promotion.")
    past: Names | None = setting(None, "Input columns observed only up to now, such as visitors.")
    layout: Literal["long", "wide"] | None = setting(
        None, "A row for each time (long) or each series (wide). Default: what the table shows."
    )
    date_format: str | None = setting(
        None, 'How dates are written, such as "%d/%m/%Y". Default: what the dates show.'
    )
    skip_closed: bool = setting(True, "Leave hours and weekdays that never occur out of the calendar.")
