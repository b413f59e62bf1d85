"""Draws a benchmark's curve, with the published figures as dots, in SVG."""

import math
from collections.abc import Mapping
from html import escape

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 560, 340, 70, 530, 40, 290
MODEL, HARDWARE = "#0072b2", "#d55e00"


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = "black") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(text)}</text>'


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)


def draw(
    title: str, argument: str, model: Mapping[int, float], hardware: Mapping[int, float]
) -> str:
    """The x axis is logarithmic, so there must be two x or more, all above 0."""
    first, last = math.log2(min(model)), math.log2(max(model))
    most = max(*model.values(), *hardware.values())
    step = _round_step(most / 6)
    steps = math.ceil(most / step)

    def across(x: int) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(x) - first) / (last - first)

    def down(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * value / (steps * step)

    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>']
    for value in (step * i for i in range(steps + 1)):
        parts.append(f'<path d="M{LEFT} {down(value):.1f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(_text(LEFT - 8, down(value) + 4, f"{value:,g}", "end"))
    for power in range(math.ceil(first), int(last) + 1, math.ceil((last - first) / 8)):
        parts.append(_text(across(1 << power), BOTTOM + 18, f"{1 << power:,}"))
    line = " ".join(f"{across(x):.1f},{down(model[x]):.1f}" for x in sorted(model))
    parts.append(f'<polyline points="{line}" fill="none" stroke="{MODEL}" stroke-width="2"/>')
    for x, value in hardware.items():
        centre = f'cx="{across(x):.1f}" cy="{down(value):.1f}"'
        parts.append(f'<circle {centre} r="4" fill="{HARDWARE}"/>')
    parts += [
        _text(LEFT, TOP - 16, title, "start"),
        _text(RIGHT - 90, TOP - 16, "— Heddle", "end", MODEL),
        _text(RIGHT, TOP - 16, "● hardware" if hardware else "", "end", HARDWARE),
        _text((LEFT + RIGHT) / 2, BOTTOM + 38, argument),
    ]
    frame = f'viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" style="font: 12px sans-serif"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
