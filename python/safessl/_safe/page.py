"""A page of headings, paragraphs, lists and tables, shown as text or as HTML.

Every string on it is text, whoever wrote it: none can add markup or steer a terminal.
"""

import textwrap
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_WIDTH = 100


class Heading(NamedTuple):
    text: str


class Item(NamedTuple):
    """A point of a list."""

    text: str


class Grid(NamedTuple):
    rows: Sequence[tuple[str, ...]]
    """The first is the header. A row's first cell is a name, and the others are figures."""


Block = Heading | Item | Grid | str


def as_text(blocks: list[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Heading):
            lines += ["", _printable(block.text)]
        elif isinstance(block, Grid):
            lines += _grid_lines(block)
        else:
            text, first = (block.text, "  - ") if isinstance(block, Item) else (block, "  ")
            wrapper = textwrap.TextWrapper(_WIDTH, first, " " * len(first), break_on_hyphens=False)
            lines.append(wrapper.fill(_printable(text)))
    return "\n".join(lines).lstrip("\n")


def as_html(blocks: list[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f'<p style="margin:1em 0 .3em"><strong>{_html(block.text)}</strong></p>')
        elif isinstance(block, Grid):
            parts.append(_grid_html(block))
        elif isinstance(block, Item):
            parts.append(f'<ul style="margin:.3em 0"><li>{_html(block.text)}</li></ul>')
        else:
            parts.append(f'<p style="margin:.3em 0">{_html(block)}</p>')
    # The classes keep a notebook from reading a formula between two dollar signs.
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="max-width:56em">'
    return opening + "".join(parts) + "</div>"


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _html(text: str) -> str:
    return escape(_printable(text))


def _grid_lines(grid: Grid) -> list[str]:
    rows = [list(map(_printable, row)) for row in grid.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<" + ">" * (len(widths) - 1)
    styles = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
    return [("  " + "  ".join(map(format, row, styles, strict=True))).rstrip() for row in rows]


def _grid_html(grid: Grid) -> str:
    def cell(i: int, j: int, text: str) -> str:
        tag, side = "td" if i else "th", "right" if j else "left"
        return f'<{tag} style="text-align:{side};padding:.15em .7em">{_html(text)}</{tag}>'

    rows = (
        "".join(cell(i, j, text) for j, text in enumerate(row)) for i, row in enumerate(grid.rows)
    )
    return '<table style="margin:.3em 0">' + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
