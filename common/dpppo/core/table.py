"""A table of text, ready to show."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

TERMINAL_WIDTH = 100
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "−": "$-$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
# Joiners spell Persian and Indic words and build emoji, as tags build flags. New emoji may be unknown to this Python.
_PARTS_OF_NAMES = re.compile("[\u200c\u200d\u2060\u180e\U0001f000-\U0001faff\U000e0020-\U000e007f]")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        """Aligned for a terminal, with a heading's second line under its first."""
        headings = zip(*(f"{column}\n".split("\n")[:2] for column in self.columns), strict=True)
        head = [list(line) for line in headings if any(line)]
        lines = [*head, *([printable(cell) for cell in row] for row in self.rows)]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(len(head), ["-" * width for width in widths])
        aligned = ([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])] for cells in lines)
        return "\n".join([*("  ".join(cells).rstrip() for cells in aligned), *map(printable, self.notes)])

    def latex(self) -> str:
        """A tabular for the booktabs package."""
        head, *body = (" & ".join(map(_latex_text, cells)) + r" \\" for cells in (self.columns, *self.rows))
        opening = rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}"
        notes = [f"% {printable(note)}" for note in self.notes]
        return "\n".join([*notes, opening, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def printable(text: str) -> str:
    """So that a name from a file can't break a line, or send a terminal commands."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() or _PARTS_OF_NAMES.match(letter) else " " for letter in text)


def _latex_text(text: str) -> str:
    return re.sub(r"[\\~^±−<>|\[*&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), printable(text))
