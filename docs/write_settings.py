"""Print docs/settings.md, from the settings' own definitions: python docs/write_settings.py"""

import json
import sys
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from seqrl_cli.config.reading import all_fields
from seqrl_cli.config.settings import Settings
from seqrl_cli.runner.plugins import find_plugin, trainer_names

INTRODUCTION = """# Settings

Every key, with its default. A blank default is worked out from the data, or means "none";
`seqrl check` shows the value that a config will use. `python docs/write_settings.py` prints this page.
"""


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def rows(kind: type[Settings]) -> Iterator[str]:
    for key, field in all_fields(kind):
        default = "required" if field.is_required() else f"`{json.dumps(field.default)}`".replace('"', "")
        options = choices(field.annotation)
        listed = f" One of {', '.join(options)}." * (len(options) > 1)
        yield f"| `{key}` | {default.replace('`null`', '')} | {field.description}{listed} |"


def page() -> str:
    trainers = {name: list(rows(find_plugin(name).settings)) for name in trainer_names()}
    shared = [row for row in rows(Settings) if all(row in own for own in trainers.values())]
    sections = {"All trainers": shared} | {
        name: [row for row in own if row not in shared] for name, own in trainers.items()
    }
    header = ["| Key | Default | Meaning |", "|---|---|---|"]
    return INTRODUCTION + "".join(
        "\n".join([f"\n## {name}\n", *header, *own, ""]) for name, own in sections.items()
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
