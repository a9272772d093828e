"""The geometry of the flow: four columns of boxes, and a curve for each edge."""

import re
from math import sqrt
from typing import NamedTuple

from memaudit.reporting.response.models import Flow, Node
from memaudit.text.display import show

WIDTH = 896
# Each column's heading, left edge and width.
_COLUMNS = {
    "source": ("Source", 1, 204),
    "memory": ("Memories", 263, 244),
    "user": ("Users", 565, 146),
    "effect": ("Effects", 769, 126),
}
_TOP, _GAP, _LINE = 24, 6, 15
_PADDING, _CHARACTER = 10, 7
# The boxes of a longer column have room for one line of their label.
_ROOMY = 4
_THINNEST, _THICKEST = 1.5, 9


class Box(NamedTuple):
    """`lines` are of the label, each with its baseline."""

    column: str
    x: int
    y: int
    width: int
    height: int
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
    headings: list[tuple[int, str]]
    boxes: list[Box]
    curves: list[Curve]


def picture(flow: Flow) -> Picture:
    columns = {name: [node for node in flow.nodes if node.column == name] for name in _COLUMNS}
    stacks = [_stacked(name, nodes) for name, nodes in columns.items()]
    heights = [sum(box.height + _GAP for box in stack) for stack in stacks]
    boxes = [
        box._replace(y=box.y + _TOP + (max(heights) - height) // 2)
        for stack, height in zip(stacks, heights, strict=True)
        for box in stack
    ]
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
    return Picture(WIDTH, _TOP + max(heights), headings, boxes, curves)


def _stacked(column: str, nodes: list[Node]) -> list[Box]:
    _, x, width = _COLUMNS[column]
    boxes, y = [], 0
    for node in nodes:
        lines = _wrapped(
            node.label, (width - 2 * _PADDING) // _CHARACTER, 3 if len(nodes) <= _ROOMY else 1
        )
        baselines = [_LINE + 2 + _LINE * nth for nth in range(len(lines) + 1)]
        height = _LINE * (len(lines) + bool(node.note)) + _PADDING
        placed = list(zip(baselines, lines, strict=False))
        boxes.append(Box(column, x, y, width, height, placed, baselines[-1], node.note, node.label))
        y += height + _GAP
    return boxes


def _wrapped(label: str, width: int, most: int) -> list[str]:
    """Defanged first, since a link that a line break divides would not be recognised."""
    rest = show(label, one_line=True).strip()
    lines: list[str] = []
    while len(rest) > width and len(lines) < most - 1:
        breaks = [found.end() for found in re.finditer(r"[ /]+|\[\.\]", rest[:width])]
        end = breaks[-1] if breaks else width
        lines.append(rest[:end].rstrip())
        rest = rest[end:]
    return [*lines, rest if len(rest) <= width else f"{rest[: width - 1]}…"]


def _path(start: Box, end: Box) -> str:
    x, y, to_y = start.x + start.width, start.y + start.height // 2, end.y + end.height // 2
    middle = (x + end.x) // 2
    return f"M{x} {y}C{middle} {y} {middle} {to_y} {end.x} {to_y}"
