"""The little SVG that the charts need.

There is no background, and the greys and colours are middle tones, so that a chart reads on a
white page and on a dark one.
"""

import math
from collections.abc import Iterable, Sequence
from html import escape

INK = "#79828c"

Point = tuple[float, float]


class LogScale:
    """Maps values to pixels, from the power of ten below the least to the one above the most."""

    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        self._low = math.floor(math.log10(min(values)))
        self._high = max(math.ceil(math.log10(max(values))), self._low + 1)
        self._start, self._end = start, end
        self.powers = range(self._low, self._high + 1)

    def __call__(self, value: float) -> float:
        share = (math.log10(value) - self._low) / (self._high - self._low)
        return self._start + share * (self._end - self._start)


class Canvas:
    def __init__(self, width: int, height: int, title: str) -> None:
        self._parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}" role="img" fill="{INK}" font-size="13" '
            'font-family="Helvetica, Arial, DejaVu Sans, sans-serif">',
            f"<title>{escape(title)}</title>",
        ]

    def text(self, at: Point, text: str, anchor: str = "start", *, bold: bool = False) -> None:
        """`at` is level with the middle of the letters."""
        weight = ' font-weight="bold"' if bold else ""
        self._parts.append(
            f'<text x="{at[0]:.0f}" y="{at[1] + 4.5:.0f}" text-anchor="{anchor}"{weight}>'
            f"{escape(text)}</text>"
        )

    def rule(self, start: Point, end: Point) -> None:
        self._parts.append(
            f'<path d="M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}" '
            f'stroke="{INK}" stroke-opacity=".25"/>'
        )

    def line(self, points: Iterable[Point], colour: str, *, dashed: bool = False) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        dashes = ' stroke-dasharray="5 4"' if dashed else ""
        self._parts.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>'
        )

    def mark(self, at: Point, shape: str, colour: str, size: float) -> None:
        """A "dot", "ring", "square" or "diamond": series differ in more than colour."""
        x, y = at
        if shape in ("dot", "ring"):
            figure = f'circle cx="{x:.1f}" cy="{y:.1f}" r="{size}"'
        elif shape == "square":
            side = size * 1.8
            figure = f'path d="M{x - side / 2:.1f} {y - side / 2:.1f}h{side:g}v{side:g}h-{side:g}z"'
        else:
            r = size * 1.25
            figure = f'path d="M{x:.1f} {y - r:.1f}l{r} {r}l-{r} {r}l-{r} -{r}z"'
        paint = f'"none" stroke="{colour}" stroke-width="2"' if shape == "ring" else f'"{colour}"'
        self._parts.append(f"<{figure} fill={paint}/>")

    def finish(self) -> str:
        return "\n".join([*self._parts, "</svg>\n"])
