"""One HTML page that needs no other file. Everything put into it is escaped."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from dpppo.core.storage import write_atomically
from dpppo.core.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: Table | None = None
    figures: Sequence[Figure] = field(default_factory=list)
    folded: bool = False


def settings_section(values: Mapping[str, object]) -> Section:
    rows = [[key, str(value)[:200]] for key, value in values.items() if value is not None]
    return Section("Settings and versions", table=Table(["key", "value"], rows), folded=True)


def image_bytes(figure: Figure, kind: str = "png") -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=130)
    return content.getvalue()


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    templates.filters["png"] = lambda figure: base64.b64encode(image_bytes(figure)).decode()
    write_atomically(
        path, templates.get_template("page.html").render(title=title, lead=lead, sections=sections).encode()
    )
