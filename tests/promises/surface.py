"""The public surface, as one line for each thing that a user may rely on. `make promises` records the new lines.

A line is so small that a compatible change, such as a new optional parameter, only adds lines.
"""

import dataclasses
import enum
import inspect
import json
import pkgutil
import sys
from functools import reduce
from importlib import import_module
from operator import getitem
from pathlib import Path
from typing import get_type_hints

import typer
from prometheus_client import REGISTRY
from pydantic import BaseModel, TypeAdapter

import consumers
import stream_ad
from stream_ad import results
from stream_ad.alarms.records import Transition
from stream_ad.broker import Topic
from stream_ad.cli import build_app
from stream_ad.compensation.result import Compensation
from stream_ad.console.app import create_app
from tests.manual.settings_page import schemas

RECORD = Path(__file__).with_name("surface.txt")

# They are not imported from `stream_ad`, but what is imported returns them.
RETURNED = [results.Results, results.Scores, results.Refusal, results.Status, Transition, Compensation]
RETURNED += [results.HealthReview, results.SensorHealth]

# A component is handed these, and never makes one, so they may gain required fields.
HANDED_OVER = [stream_ad.Batch, stream_ad.WarmUpBatch]

_LIMITS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "pattern"]


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


def present():
    areas = {
        "python": _python(),
        "command": _command("stream-ad", typer.main.get_command(build_app())),
        "route": _routes(),
        "setting": (line for table, schema in schemas().items() for line in _fields(table, schema, schema)),
        "topic": Topic,
        "metric": _metrics(),
    }
    return {f"{area} {line}" for area, lines in areas.items() for line in lines}


def _python():
    yield from (f"stream_ad.{name}" for name in stream_ad.__all__)
    for name in stream_ad.__all__:
        public = getattr(stream_ad, name)
        if public not in HANDED_OVER:
            yield from (_class if inspect.isclass(public) else _function)(name, public)
    for returned in RETURNED + HANDED_OVER:
        yield from _class(returned.__name__, returned, given=False)


def _class(name, kind, given=True):
    """A class that is not `given` by users is only read by them, so its constructor is no promise."""
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in kind)
    if issubclass(kind, BaseModel) and kind is not stream_ad.Settings:
        yield from _fields(name, schema := kind.model_json_schema(), schema, given)
    if given and (dataclasses.is_dataclass(kind) or issubclass(kind, tuple)):
        yield from _function(name, kind)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("stream_ad")]
    inherited = {member for base in kind.__mro__ if base not in ours for member in vars(base)}
    if inspect.isabstract(kind):
        yield f"{name} must define ({', '.join(sorted(kind.__abstractmethods__))})"
    declared = [] if issubclass(kind, BaseModel) else [inspect.get_annotations(base) for base in ours]
    for member in set().union(*map(vars, ours), *declared):
        value = getattr(kind, member, None)
        if inspect.isfunction(value) or inspect.ismethod(value):
            if not member.startswith("_") or (member == "__init__" and not dataclasses.is_dataclass(kind)):
                yield from _function(f"{name}.{member}", value)
        elif not member.startswith("_") and member not in inherited:
            yield f"{name}.{member}"


def _function(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    required = [each.name for each in parameters if each.default is each.empty and "variadic" not in _kind(each)]
    yield f"{name} requires ({', '.join(required)})"
    for place, each in enumerate(parameters, 1):
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name} takes {each.name}{default}, {place if _kind(each) == 'positional or keyword' else _kind(each)}"


def _kind(parameter):
    return parameter.kind.description


def _command(name, command):
    yield f"{name} requires ({', '.join(each.opts[0] for each in command.params if each.required)})"
    for each in command.params:
        schema = TypeAdapter(get_type_hints(inspect.unwrap(command.callback))[each.name]).json_schema()
        for spelling in each.opts:
            yield from _fields(f"{name} {spelling}", schema | {"default": each.default}, schema)
    for part, within in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {part}", within)


def _routes():
    api = create_app(None, stream_ad.Settings().console).openapi()
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            name, parameters = f"{method.upper()} {path}", route.get("parameters", ())
            yield f"{name} requires ({', '.join(sorted(each['name'] for each in parameters if each['required']))})"
            for each in parameters:
                yield from _fields(f"{name} ?{each['name']}", each["schema"], api)
            for content in route.get("requestBody", {}).get("content", {}).values():
                yield from _fields(f"{name} body", content["schema"], api)
            for status, response in route["responses"].items():
                for media, content in response.get("content", {}).items() if status.startswith("2") else ():
                    yield f"{name} answers {status} {media}"
                    yield from _fields(f"{name} answer", content["schema"], api, given=False)


def _fields(path, schema, root, given=True):
    """What a JSON schema says. Where it describes an answer, which is not `given` by a user, only its shape counts."""
    if "$ref" in schema:
        schema = reduce(getitem, schema["$ref"].split("/")[1:], root) | schema
    if "properties" in schema and given:
        yield f"{path or '(top level)'} requires ({', '.join(sorted(schema.get('required', ())))})"
    for key, field in schema.get("properties", {}).items():
        yield from _fields(f"{path}.{key}".lstrip("."), field, root, given)
    for key, mark in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from _fields(path + mark, schema[key], root, given)
    for option in schema.get("anyOf", ()):
        yield from _fields(path, option, root, given) if option.get("type") != "null" else ()
    yield from (f"{path} can be {json.dumps(value)}" for value in schema.get("enum", ()))
    if "type" in schema and "properties" not in schema and "enum" not in schema:
        limits = "".join(f", {key} {schema[key]}".removesuffix(".0") for key in _LIMITS if given and key in schema)
        yield f"{path} is {schema['type']}{limits}"
    if given and schema.get("default") is not None and "properties" not in schema:
        yield f"{path} defaults to {json.dumps(schema['default'])}"


def _metrics():
    for module in pkgutil.walk_packages(consumers.__path__, "consumers."):
        import_module(module.name)
    metrics = [metric for metric in REGISTRY.collect() if not metric.name.endswith("_created")]
    return [f"{metric.name} is a {metric.type}" for metric in metrics if metric.name.startswith("stream_ad_")]


if __name__ == "__main__":
    before, now = recorded(), present()
    RECORD.write_text("".join(f"{line}\n" for line in sorted(before | now)), encoding="utf-8")
    print(f"Recorded {len(now - before)} new promises.")
    if before - now:
        sys.exit("\n".join(["These are broken, and stay on record:", *sorted(before - now)]))
