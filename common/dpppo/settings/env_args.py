"""The arguments of a Gymnasium environment. They are plain data, since they are saved and sent to workers."""

from __future__ import annotations

import ast
import json
import math
import numbers
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def read_env_args(given: object) -> dict[str, Any]:
    """From a mapping, or from KEY=VALUE texts."""
    if isinstance(given, str):
        given = [given]
    if isinstance(given, list | tuple):
        given = _read_assignments(given)
    if not isinstance(given, Mapping):
        raise ValueError("give a table, or a list of KEY=VALUE")
    return {str(key): _plain(value, str(key)) for key, value in given.items()}


def holds_text(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(holds_text, value.values()))
    if isinstance(value, list):
        return any(map(holds_text, value))
    return isinstance(value, str)


def _read_assignments(assignments: list[Any] | tuple[Any, ...]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in str(assignment).partition("="))
        if not (key and equals):
            raise ValueError("each needs the form KEY=VALUE")
        if key in values:
            raise ValueError(f"{key} is given twice")
        values[key] = _read_value(text)
    return values


def _read_value(text: str) -> object:
    """What the text looks like in JSON or in Python, or else the text itself."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return parse(text)
    return text


def _plain(value: object, key: str) -> object:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, list | tuple):
        return [_plain(item, key) for item in value]
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: _plain(item, key) for name, item in value.items()}
    raise ValueError(f"{key} must be a finite number, true, false, text, or a list or table of those")
