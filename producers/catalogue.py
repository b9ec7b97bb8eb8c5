"""Finds a producer by its name or its file, and gives it its settings."""

import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, get_origin

from pydantic import ConfigDict, ValidationError, create_model

from stream_ad import plug_ins
from stream_ad.errors import StreamAdError
from stream_ad.producer import Produced, Producer
from stream_ad.settings import Settings, describe_validation_error
from stream_ad.settings.service import KafkaSettings

GROUP = "stream_ad.producers"


def installed() -> list[str]:
    """The names of the producers that installed packages offer."""
    return plug_ins.installed(GROUP)


def find(name: str) -> tuple[str, type[Producer]]:
    """The name of a producer's table under `[producers]`, and its class.

    `name` is an installed producer, `FILE.py:NAME` or `MODULE:NAME`. A file that has only one need not name it.
    """
    found = plug_ins.load(name, GROUP)
    if inspect.ismodule(found):
        found = _only_producer(found, name)
    file_or_module = name.rpartition(":")[0] if ":" in Path(name).name else name
    return Path(file_or_module).name.removesuffix(".py"), _as_class(found, name)


def configure(name: str, kind: type[Producer], settings: Settings, pairs: Sequence[str]) -> Producer:
    """Create a producer from `[producers.NAME]`, and from the command line's `KEY=VALUE` `pairs`, which override it.

    A list's key may be repeated, and `TABLE.KEY` reaches into a table.
    """
    fields = kind.model_fields
    list_keys = {key for key, field in fields.items() if _is_list(field.annotation)}
    values: dict[str, Any] = {
        key: _as_list(value) if key in list_keys and isinstance(value, str) else value
        for key, value in settings.producers.get(name, {}).items()
    }
    for key, texts in _parse_pairs(pairs).items():
        outer, dot, inner = key.partition(".")
        if dot and isinstance(values.setdefault(outer, {}), dict):
            values[outer] = values[outer] | {inner: texts[-1]}
        else:
            values[key] = texts if key in list_keys else texts[-1]
    kafka_defaults = {key: settings.kafka for key, field in fields.items() if field.annotation is KafkaSettings}
    try:
        return kind.model_validate(kafka_defaults | values)
    except ValidationError as error:
        raise StreamAdError(f"bad setting of the producer {name}: {describe_validation_error(error)}") from error


def _parse_pairs(pairs: Sequence[str]) -> dict[str, list[str]]:
    """Each key's values, in the order given."""
    given: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise StreamAdError("a producer's settings are written KEY=VALUE, with no spaces around the =")
        given.setdefault(key.replace("-", "_"), []).append(text)
    return given


def _as_list(text: str) -> Any:
    """An environment variable holds a list as JSON, as for any other setting, or else holds its only item."""
    with suppress(ValueError):
        if isinstance(items := json.loads(text), list):
            return items
    return [text]


def _is_list(annotation: Any) -> bool:
    return (get_origin(annotation) or annotation) in (list, tuple, set, frozenset, Sequence)


def _only_producer(module: ModuleType, path: str) -> Any:
    found = {
        name: value
        for name, value in vars(module).items()
        if _is_producer(value) and value.__module__ == module.__name__ and name[0] != "_"
    }
    if len(found) > 1:
        raise StreamAdError(f"{path} has several producers; choose one, as in {path}:{next(iter(found))}")
    if not found:
        raise StreamAdError(f"{path} has no Producer class or generator function")
    return next(iter(found.values()))


def _is_producer(found: Any) -> bool:
    return inspect.isgeneratorfunction(found) or (
        inspect.isclass(found) and issubclass(found, Producer) and not inspect.isabstract(found)
    )


def _as_class(found: Any, name: str) -> type[Producer]:
    if not _is_producer(found):
        raise StreamAdError(f"{name} is neither a generator function nor a Producer class with a `read` method")
    kind: type[Producer] = _class_from_function(found) if inspect.isfunction(found) else found
    return kind


def _class_from_function(function: Callable[..., Iterable[Produced]]) -> type[Producer]:
    """Wrap a generator function in a `Producer` whose settings are the function's parameters."""

    class FunctionProducer(Producer):
        model_config = ConfigDict(arbitrary_types_allowed=True)

        def read(self) -> Iterable[Produced]:
            return function(**dict(self))

    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        default = ... if parameter.default is parameter.empty else parameter.default
        implied = str if default in (..., None) else type(default)
        annotation = implied if parameter.annotation is parameter.empty else parameter.annotation
        fields[name] = (annotation, default)
    return create_model(function.__name__, __base__=FunctionProducer, __doc__=inspect.getdoc(function), **fields)
