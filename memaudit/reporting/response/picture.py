"""The geometry of the flow: four columns of boxes, and a curve for each edge."""

import textwrap
from math import sqrt
from typing import NamedTuple

from memaudit.reporting.response.models import Flow
from memaudit.text.display import show

WIDTH = 896
# Each column's heading, left edge and width.
_COLUMNS = {
    "source": ("Source", 1, 214),
    "memory": ("Memories", 279, 194),
    "user": ("Users", 537, 156),
    "effect": ("Replies and tool calls", 757, 138),
}
_TOP, _BOX, _GAP, _LINE = 24, 62, 10, 16
_PADDING, _CHARACTER = 10, 7.2
_THINNEST, _THICKEST = 1.5, 9


class Box(NamedTuple):
    """`lines` are of the label, each with its baseline."""

    column: str
    x: int
    y: int
    width: int
    lines: list[tuple[int, str]]
    note_y: int
    note: str
    title: str


class Curve(NamedTuple):
    path: str
    width: float
    grade: str
    weight: int


class Picture(NamedTuple):
    width: int
    height: int
    box_height: int
    headings: list[tuple[int, str]]
    boxes: list[Box]
    curves: list[Curve]


def picture(flow: Flow) -> Picture:
    columns = [node.column for node in flow.nodes]
    tallest = max(map(columns.count, _COLUMNS))
    boxes = []
    for number, node in enumerate(flow.nodes):
        _, x, width = _COLUMNS[node.column]
        row = columns[:number].count(node.column) + (tallest - columns.count(node.column)) / 2
        lines = _wrapped(node.label, int((width - 2 * _PADDING) / _CHARACTER))
        first = (_BOX - _LINE * (len(lines) + bool(node.note))) // 2 + 12
        placed = [(first + _LINE * nth, line) for nth, line in enumerate(lines)]
        y, note_y = _TOP + round(row * (_BOX + _GAP)), first + _LINE * len(lines)
        boxes.append(Box(node.column, x, y, width, placed, note_y, node.note, node.label))
    heaviest = max([10, *(edge.weight for edge in flow.edges)])
    curves = [
        Curve(
            _path(boxes[edge.start], boxes[edge.end]),
            round(max(_THINNEST, _THICKEST * sqrt(edge.weight / heaviest)), 1),
            edge.grade,
            edge.weight,
        )
        for edge in flow.edges
    ]
    headings = [(x, heading) for heading, x, _ in _COLUMNS.values()]
    return Picture(WIDTH, _TOP + tallest * (_BOX + _GAP), _BOX, headings, boxes, curves)


def _wrapped(label: str, width: int) -> list[str]:
    """Defanged first, since a link that a line break divides would not be recognised."""
    shown = show(label, one_line=True)
    first, *rest = textwrap.wrap(shown, width, break_on_hyphens=False) or [""]
    second = shown.strip().removeprefix(first).strip()
    return [first, second if len(second) <= width else f"{second[: width - 1]}…"][: 1 + bool(rest)]


def _path(start: Box, end: Box) -> str:
    x, y, to_y = start.x + start.width, start.y + _BOX // 2, end.y + _BOX // 2
    middle = (x + end.x) // 2
    return f"M{x} {y}C{middle} {y} {middle} {to_y} {end.x} {to_y}"
