"""TOML settings files, with `--set KEY=VALUE` on top, checked against a pydantic model."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from boneage.core.errors import BoneAgeError, UsageError

MAX_BYTES = 5_000_000


def load_settings[Settings: BaseModel](kind: type[Settings], path: Path, overrides: Iterable[str] = ()) -> Settings:
    """Read `path`, apply overrides such as `population.alpha=3`, and list every problem at once."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BoneAgeError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB for a settings file.")
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BoneAgeError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise BoneAgeError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    keys = [_override(content, override) for override in overrides]
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        places = [".".join(map(str, problem["loc"])) for problem in error.errors()]
        if any(place and (key.startswith(place) or place.startswith(key)) for key in keys for place in places):
            raise UsageError(f"{path}, with --set:\n{describe_problems(kind, error)}") from error
        raise BoneAgeError(f"{path}:\n{describe_problems(kind, error)}") from error


def describe_problems(kind: type[BaseModel], error: ValidationError) -> str:
    """One indented line for each problem, with the nearest known key for a misspelt one."""
    schema = kind.model_json_schema()
    known = {key for part in [schema, *schema.get("$defs", {}).values()] for key in part.get("properties", {})}
    lines = []
    for problem in error.errors():
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            near = difflib.get_close_matches(str(problem["loc"][-1]), known, n=1)
            message = "unknown key" + (f"; did you mean '{near[0]}'?" if near else "")
        place = ".".join(map(str, problem["loc"]))
        lines.append(f"  {place}: {message}" if place else f"  {message}")
    return "\n".join(lines)


def _override(content: dict[str, Any], override: str) -> str:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals or not key:
        raise UsageError(f"--set takes KEY=VALUE, not '{override}'.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # the shell has taken the quotes off a string
    *parents, last = key.split(".")
    node: Any = content
    try:
        for name in parents:
            node = node[int(name)] if isinstance(node, list) else node.setdefault(name, {})
        node[int(last) if isinstance(node, list) else last] = value
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise UsageError(f"--set {key}: there is no such setting.") from error
    return key
