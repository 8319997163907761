"""The pieces that a report is put together from."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, NamedTuple

from boneage.core.languages import current_language


class KeyFigure(NamedTuple):
    """A result in a few words, for a card. `key` is the same in every language; `stressed` asks for attention."""

    key: str
    label: str
    value: str
    detail: str
    stressed: bool = False


class Statement(NamedTuple):
    """A line of the report's text, with its figure if it has one. A `caution` is also shown above everything else."""

    line: str
    figure: KeyFigure | None = None
    caution: bool = False


def cache_by_language[Words](write: Callable[..., Words]) -> Callable[..., Words]:
    """For words that recur: a case page words every month that a reader might type."""
    cached = lru_cache(maxsize=2048)(lambda language, *arguments: write(*arguments))

    @wraps(write)
    def in_current_language(*arguments: Any) -> Words:
        return cached(current_language(), *arguments)

    return in_current_language
