"""Settings as YAML that reads back to the same settings."""

from pathlib import PurePath

import yaml

from seqrl_cli.config.document import read_text
from seqrl_cli.config.reading import read_settings
from seqrl_cli.config.scalars import free_value, typed_value
from seqrl_cli.config.settings import Section


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    # PyYAML follows YAML 1.1, and would leave the text 1e3 bare for us to read as a number.
    readings = free_value(text, quoted=False), typed_value(text, quoted=False, kinds=[bool])
    looks_like_text = text.isprintable() and all(isinstance(reading, str) for reading in readings)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if looks_like_text else '"')


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(PurePath, lambda dumper, path: _text(dumper, str(path)))
_Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def to_yaml(settings: Section) -> str:
    """Values that a trainer works out pass no checks, so refuse any that a run could not read back."""
    text = yaml.dump(settings.model_dump(), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
    read_settings(read_text(text, "the resolved config"), type(settings))
    return text
