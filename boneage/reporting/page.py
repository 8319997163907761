"""A report as one HTML file that works offline and prints well."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import jinja2

from boneage.core.files import write_text
from boneage.core.languages import Catalogue, current_language
from boneage.core.version import __version__

_ = Catalogue(__file__)


@dataclass(frozen=True)
class Text:
    """A paragraph. `style` is "", "finding", "verdict RESULT", "caution", "note" or "paste" (line breaks kept)."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """A table of ready-formatted cells. The first `labels` columns are set left, the others right."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    labels: int = 1


@dataclass(frozen=True)
class Picture:
    caption: str
    content: bytes
    media_type: str = "image/png"
    # A drawing's own width, by which the page keeps the lettering of all figures the same size.
    width_inches: float | None = None

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class SideBySide:
    blocks: Sequence[Block]


Block = Text | Bullets | Grid | Picture | SideBySide


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, kw_only=True)
class Page:
    title: str
    subtitle: str = ""
    # Shown at the top of the screen and of every printed page, such as "Synthetic data".
    banner: str = ""
    sections: Sequence[Section] = field(default_factory=tuple)
    language: str = field(default_factory=current_language)
    footer: str = field(default_factory=lambda: _("Research software, not a medical device."))


def render(page: Page, template: str = "reporting/page.html", **context: object) -> str:
    """All text is escaped. Another `template`, by its path in the package, may extend the shared one."""
    return _environment().get_template(template).render(page=page, version=__version__, **context)


def write_page(path: Path, page: Page) -> None:
    write_text(path, render(page))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
