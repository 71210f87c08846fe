"""Descriptions of the settings, generated from their one definition."""

from typing import Any

from pydantic.json_schema import models_json_schema

from seqrl_cli.runner.plugins import find_plugin, trainer_names


def json_schema() -> dict[str, Any]:
    """One schema for any config: the value of `trainer` picks the rest."""
    kinds = {name: find_plugin(name).settings for name in trainer_names()}
    references, shared = models_json_schema([(kind, "validation") for kind in kinds.values()])
    for reference in references.values():
        shared["$defs"][reference["$ref"].rpartition("/")[2]]["properties"]["sweep"] = {"type": "object"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "seqrl config",
        "type": "object",
        "required": ["trainer"],
        "properties": {"trainer": {"enum": list(kinds)}},
        "allOf": [
            {"if": {"properties": {"trainer": {"const": name}}}, "then": references[kind, "validation"]}
            for name, kind in kinds.items()
        ],
        **shared,
    }
