"""The ratios as an SVG: a bar for each row and workload, on a logarithmic scale."""

import math
from html import escape

from . import Report
from .tables import times_faster

LABELS, COLUMN, TOP, ROW, MARGIN = 365, 112, 98, 22, 20
# The room for a bar to the left and to the right of a column's 1x line. A longer loss is cut off.
AXIS, REACH = 48, 58
INK, FAINT, WON, LOST = "#1f2328", "#59636e", "#0969da", "#bc4c00"


def _text(x: float, y: float, content: str, fill: str = INK, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{fill}" text-anchor="{anchor}"{style}>{escape(content)}</text>'


def _bar(axis: int, y: int, ratio: float | None, pixels_per_log: float) -> list[str]:
    if ratio is None:
        return [_text(axis - 5, y + 15, times_faster(ratio), FAINT, "end")]
    length = max(math.log(ratio) * pixels_per_log, min(-math.log(ratio) * pixels_per_log, AXIS), 1)
    # The figure goes on the side that the bar leaves free.
    x, colour, text_x, anchor = (axis, WON, axis - 5, "end") if ratio >= 1 else (axis - length, LOST, axis + 5, "start")
    return [
        f'<rect x="{x:.1f}" y="{y + 4}" width="{length:.1f}" height="14" fill="{colour}"/>',
        _text(text_x, y + 15, times_faster(ratio), INK if ratio >= 1 else LOST, anchor),
    ]


def svg(report: Report) -> str:
    rows = report.ratios()
    logs = [math.log(ratio) for ratios in rows.values() for ratio in ratios if ratio]
    pixels_per_log = REACH / max([1, *logs])
    width = LABELS + COLUMN * max(len(report.sizes), 4) + MARGIN
    bottom = TOP + ROW * len(rows)
    height = bottom + MARGIN
    title = "How many times faster than the best peer"
    legend = "Lazy peers check no message, and have rows of their own. Log scale; orange, to the left, is a loss."
    shapes = [
        f"<title>{title}</title>",
        # Its own background keeps it legible on a light or a dark page.
        f'<rect x=".5" y=".5" width="{width - 1}" height="{height - 1}" rx="8" fill="#fff" stroke="#d1d9e0"/>',
        _text(MARGIN, 34, title, style=' font-size="17" font-weight="600"'),
        _text(MARGIN, 55, legend, FAINT),
    ]
    axes = [LABELS + COLUMN * column + AXIS for column in range(len(report.sizes))]
    for index, (row, ratios) in enumerate(rows.items()):
        y = TOP + ROW * index
        if index % 2 == 0:
            shapes.append(f'<rect x="10" y="{y}" width="{width - 20}" height="{ROW}" fill="#f3f5f7"/>')
        shapes.append(_text(MARGIN, y + 15, row.name))
        for axis, ratio in zip(axes, ratios, strict=True):
            shapes += _bar(axis, y, ratio, pixels_per_log)
    for axis, name in zip(axes, report.sizes, strict=True):
        heading = name if len(name) <= 14 else name[:13] + "…"
        shapes.append(_text(axis, TOP - 10, heading, anchor="middle", style=' font-weight="600"'))
        shapes.append(f'<path d="M{axis} {TOP}V{bottom}" stroke="{FAINT}"/>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'role="img" font-family="Helvetica, Arial, sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
