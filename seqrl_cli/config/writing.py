"""Settings as YAML that reads back to the same settings."""

from pathlib import PurePath

import yaml

from seqrl_cli.config.scalars import free_value
from seqrl_cli.config.settings import Section


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    # PyYAML follows YAML 1.1, and would leave the text 1e3 bare for us to read as a number.
    looks_like_text = isinstance(free_value(text, quoted=False), str) and text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if looks_like_text else '"')


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(PurePath, lambda dumper, path: _text(dumper, str(path)))
_Dumper.add_representer(
    list, lambda dumper, items: dumper.represent_sequence("tag:yaml.org,2002:seq", items, True)
)


def to_yaml(settings: Section) -> str:
    return yaml.dump(settings.model_dump(), Dumper=_Dumper, sort_keys=False, allow_unicode=True)
