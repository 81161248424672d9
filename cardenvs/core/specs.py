"""A spec is a name with options, such as `montecarlo:worlds=100,objective=margin`."""

import contextlib
import functools
import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cardenvs.core.checks import one_of, shown
from cardenvs.core.errors import OptionError

MAX_SPEC_LENGTH = 10_000
_MODEL_OPTION = re.compile(r"(^|,)\s*model\s*=(?P<path>.*\.(safetensors|zip))\s*(?=,|$)", re.I)
"""A path may hold any character, so it runs to its suffix."""
_WORDS = {"true": True, "false": False, "none": None}


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split a spec into its name and options. `counts=3,6,9` gives a tuple."""
    if len(spec) > MAX_SPEC_LENGTH:
        raise OptionError(f"A spec may have at most {MAX_SPEC_LENGTH:,} characters")
    name, _, rest = spec.partition(":")
    texts: dict[str, list[str]] = {}
    values, paths = None, {}
    if model := _MODEL_OPTION.search(rest):
        paths = {"model": model["path"].strip()}
        rest = f"{rest[: model.start('path')]}{rest[model.end() :]}"
    for part in rest.split(",") if rest.strip() else ():
        key, equals, text = (piece.strip() for piece in part.partition("="))
        if equals:
            if key in texts:
                raise OptionError(f"{shown(spec)} gives the option {key!r} twice")
            values = texts[key] = []
        if values is None:
            raise OptionError(f"Options are written name=value, which {shown(part)} is not")
        values.append(text if equals else key)
    return name.strip(), {key: parse_value(",".join(parts)) for key, parts in texts.items()} | paths


def write_spec(name: str, options: Mapping[str, Any]) -> str:
    """Return the spec that `parse_spec` reads as this name and these options."""
    lists = {key: value if isinstance(value, tuple) else (value,) for key, value in options.items()}
    texts = (f"{key}={','.join(map(_as_typed, values))}" for key, values in lists.items())
    return f"{name}:{','.join(texts)}"


def _as_typed(value: object) -> str:
    return next((word for word, meant in _WORDS.items() if value is meant), str(value))


def parse_value(text: str) -> Any:
    """Parse an option's value: a number, true, false, none, a word, or a tuple of them."""
    text = text.strip()
    if "," in text or not text:
        items = [parse_value(item) for item in text.split(",") if item.strip()]
        return items[0] if len(items) == 1 else tuple(items)
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return _WORDS.get(text.lower(), text)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Return a function's parameters, even if their annotations name what is not imported."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def check_options(
    name: str, function: Callable[..., Any], options: Iterable[str], arguments: int = 0
) -> None:
    """Refuse any option that the function does not take after its first `arguments` parameters."""
    parameters = list(parameters_of(function).values())[arguments:]
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
        for option in options:
            one_of(f"{name} option", option, [parameter.name for parameter in parameters])


def build[Built](
    name: str, factory: Callable[..., Built], options: Mapping[str, Any], *arguments: Any
) -> Built:
    """Call `factory(*arguments, **options)`, naming any option that it does not take."""
    check_options(name, factory, options, len(arguments))
    return factory(*arguments, **options)


def with_options[Built](
    name: str, function: Callable[..., Built], options: Mapping[str, Any]
) -> Any:
    """Return the function with these options bound, and its first parameter left open."""
    if options:
        check_options(name, function, options, 1)
    return functools.partial(function, **options) if options else function
