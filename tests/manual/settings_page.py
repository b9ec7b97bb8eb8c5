"""Writes docs/settings.md from the models: `make settings`."""

import json
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from stream_ad import Settings

PAGE = Path(__file__).parents[2] / "docs/settings.md"

INTRODUCTION = """\
<!-- `make settings` writes this page from the models. Edit their docstrings, or tests/manual/settings_page.py. -->
# Settings

Every setting has a default, but for the few that tell a producer what to read. A flag beats a variable, which beats the
TOML file given with `--config`. An unknown key is an error that suggests the nearest known one, and
`stream-ad check --config FILE` tries a file before it is used. Relative paths start from the working directory.

```toml
[kafka]
brokers = "kafka-1.plant.example:9092"

[monitor]
warmup = 3600

[assets."pump-*"]
false_alarms_per_month = 0.2
t2.lags = 2
```

A setting's variable is `STREAM_AD_`, its table, **two** underscores and its key: `STREAM_AD_MONITOR__WARMUP=3600`.
Lists are JSON there. Give secrets in this way, and keep them out of the file. A key that ends in `_s` is in seconds.
"""

_TYPES = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`", "object": "table", "path": "file"}
_TYPES |= {"password": "secret", "ipvanynetwork": "network"}
_BOUNDS = {"exclusiveMinimum": "above", "minimum": "at least", "maximum": "at most", "exclusiveMaximum": "below"}


@cache
def schemas():
    """The JSON schema of the configuration, and of each built-in producer, by the name of its table."""
    points = distribution("stream-ad").entry_points.select(group="stream_ad.producers")
    producers = {f"producers.{point.name}": point.load() for point in points}
    return {table: model.model_json_schema() for table, model in ({"": Settings} | producers).items()}


def page():
    shown = set()
    sections = [text for name, schema in schemas().items() for text in _sections(name, schema, schema, shown)]
    return "\n".join([INTRODUCTION, *sections])


def variables():
    """The name of every setting in the environment, with `*` for a key that the user chooses."""
    return {name for table, schema in schemas().items() for name in _variables(table, schema, schema)}


def _variables(name, table, root):
    for key, field in table["properties"].items():
        path = f"{name}.{key}".lstrip(".")
        yield f"STREAM_AD_{path.replace('.', '__').upper()}"
        if inner := _inner_table(field, root):
            yield from _variables(path, inner, root)
        elif isinstance(field.get("additionalProperties"), dict) and field["additionalProperties"].get("writeOnly"):
            yield f"STREAM_AD_{path.replace('.', '__').upper()}__*"  # a table of secrets


def _sections(name, table, root, shown):
    """A table and those within it. One that has been shown elsewhere gets only a row."""
    rows, within = [], []
    for key, field in table["properties"].items():
        path, inner = f"{name}.{key}".lstrip("."), _inner_table(field, root)
        only_overrides = inner and inner["properties"].keys() < table["properties"].keys()
        if inner and not only_overrides and inner["title"] not in shown:
            shown.add(inner["title"])
            within.append((path + (".NAME" if "additionalProperties" in field else ""), inner))
            if "description" not in field:
                continue
        default = "required" if key in table.get("required", ()) else _default(field.get("default"))
        meaning = " ".join(field.get("description", "").split()).replace("|", r"\|")
        rows.append(f"| `{key}` | {default} | {_takes(field)} | {meaning} |\n")
    about = re.sub(r"^The `\S+` table\.\s*", "", table["description"]) if name else ""
    heading = f"## `{name}`" if name else "## Top level"
    columns = "| key | default | takes | meaning |\n| --- | --- | --- | --- |\n"
    yield "\n\n".join(filter(None, [heading, about, columns + "".join(rows)]))
    for path, inner in within:
        yield from _sections(path, inner, root, shown)


def _inner_table(field, root):
    for part in (field, field.get("items"), field.get("additionalProperties"), *field.get("anyOf", ())):
        if isinstance(part, dict) and "$ref" in part:
            return root["$defs"][part["$ref"].rpartition("/")[2]]
    return None


def _default(value):
    if value in (None, "", []) or isinstance(value, dict):
        return ""
    return f"`{json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)}`"


def _takes(field):
    if "anyOf" in field:
        return " or ".join(_takes(option) for option in field["anyOf"] if option.get("type") != "null")
    if "enum" in field or "const" in field:
        return ", ".join(f"`{json.dumps(value)}`" for value in field.get("enum", [field.get("const")]))
    if "items" in field:
        return f"list: {_takes(field['items'])}"
    kind = field.get("format") or field.get("type", "object")
    bounds = [f"{word} {field[key]:,}".removesuffix(".0") for key, word in _BOUNDS.items() if key in field]
    return ", ".join([_TYPES.get(kind, kind), *bounds])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
