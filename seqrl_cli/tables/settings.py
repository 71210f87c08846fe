"""How to read a table, for the few files that do not show it themselves."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from seqrl_cli.config.settings import Section, setting

MISSING = ["", ".", "..", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"]


def as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


Names = Annotated[str | Annotated[list[str], Field(min_length=1)], AfterValidator(as_list)]
"""One column name, or a list of them."""


class TableSettings(Section):
    separator: Annotated[str, Field(pattern=r"^([\t !#-~]|tab)$")] | None = setting(
        None, "The character between cells, or `tab`. Default: a tab, `;`, `|`, a comma or spaces."
    )
    decimal: Literal[".", ","] | None = setting(
        None, "The decimal mark. Default: the one that the numbers show."
    )
    missing: list[str] = setting([], "More spellings of a missing number, such as -200.")
    encoding: str | None = setting(
        None, "The text encoding, such as cp1251. Default: UTF-8, UTF-16 or Windows-1252."
    )
    sheet: str | None = setting(
        None, "The workbook's sheet, by name. Default: the first visible one with the named columns."
    )

    def for_new_file(self) -> TableSettings:
        """How to read another file of the same kind: its layout may differ, its meanings not."""
        return TableSettings(decimal=self.decimal, missing=self.missing, encoding=self.encoding)
