#!/usr/bin/env python3
"""Draws a terminal's screen as SVG.

    screenshot.py PROGRAM > top.svg              photographs `PROGRAM demo` as its heap heals
    tmux capture-pane -ep | screenshot.py -      draws any screen

Blocks and frames are drawn as shapes, and each character is placed by itself, so the picture does
not depend on the reader's fonts.
"""
import html
import itertools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

COLUMNS, ROWS = 120, 34
WIDTH, HEIGHT, MARGIN = 9, 18, 12  # of a cell, and around the screen, in pixels
INK, PAPER = "#d8dee9", "#14171c"
NAMED = ["#000000", "#cd3131", "#0dbc79", "#c9b510", "#2472c8", "#bc3fbc", "#11a8cd", "#e5e5e5"]
LEVELS = "▁▂▃▄▅▆▇█"
STROKES = {  # paths from a cell's top left corner
    "─": "m0 9.5h9",
    "│": "m4.5 0v18",
    "╭": "m4.5 18v-4q0-4.5 4.5-4.5",
    "╮": "m4.5 18v-4q0-4.5-4.5-4.5",
    "╰": "m4.5 0v5q0 4.5 4.5 4.5",
    "╯": "m4.5 0v5q0 4.5-4.5 4.5",
    "╌": "m2 9.5h5",
}


@dataclass(frozen=True)
class Pen:
    ink: str = INK
    paper: str = PAPER
    bold: bool = False
    reverse: bool = False


def colour(number: int) -> str:
    """One of xterm's 256."""
    if number < 16:
        return NAMED[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    steps = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return "#" + "".join(f"{55 + 40 * step if step else 0:02x}" for step in steps)


def change_pen(pen: Pen, parameters: str) -> Pen:
    """Applies a Select Graphic Rendition sequence."""
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            pen = Pen()
        elif code in (1, 22):
            pen = replace(pen, bold=code == 1)
        elif code in (7, 27):
            pen = replace(pen, reverse=code == 7)
        elif 30 <= code <= 49:
            number = [next(codes), next(codes)][1] if code % 10 == 8 else code % 10
            if code < 40:
                pen = replace(pen, ink=INK if code == 39 else colour(number))
            else:
                pen = replace(pen, paper=PAPER if code == 49 else colour(number))
    return pen


def read_rows(capture: str) -> Iterator[list[tuple[str, Pen]]]:
    pen = Pen()
    for line in capture.splitlines():
        row = []
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                pen = change_pen(pen, parameters)
            else:
                row.append((character, Pen(pen.paper, pen.ink, pen.bold) if pen.reverse else pen))
        yield row


def draw_run(cells: list[tuple[int, str]], y: int, pen: Pen) -> Iterator[str]:
    """Draws neighbours that share a pen. Each cell is an x and a character."""
    if pen.paper != PAPER:
        width = len(cells) * WIDTH
        yield f'<path d="M{cells[0][0]} {y}h{width}v{HEIGHT}h-{width}z" fill="{pen.paper}"/>'
    blocks = "".join(
        f"M{x} {y + HEIGHT}h{WIDTH}v-{HEIGHT * (LEVELS.index(c) + 1) / 8:g}h-{WIDTH}z"
        for x, c in cells if c in LEVELS)
    if blocks:
        yield f'<path d="{blocks}" fill="{pen.ink}"/>'
    lines = "".join(f"M{x} {y}{STROKES[c]}" for x, c in cells if c in STROKES)
    if lines:
        yield f'<path d="{lines}" fill="none" stroke="{pen.ink}" shape-rendering="auto"/>'
    letters = "".join(f'<tspan x="{x}">{html.escape(c)}</tspan>'
                      for x, c in cells if c not in LEVELS + " " and c not in STROKES)
    if letters:
        weight = ' font-weight="bold"' if pen.bold else ""
        yield f'<text y="{y + 14}" fill="{pen.ink}"{weight}>{letters}</text>'


def draw(capture: str) -> Iterator[str]:
    rows = list(read_rows(capture))
    width, height = max(map(len, rows)) * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
           f'viewBox="0 0 {width} {height}" shape-rendering="crispEdges" font-size="15" '
           'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">')
    yield f'<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>'
    for number, row in enumerate(rows):
        for pen, run in itertools.groupby(enumerate(row), key=lambda cell: cell[1][1]):
            cells = [(MARGIN + column * WIDTH, cell[0]) for column, cell in run]
            yield from draw_run(cells, MARGIN + number * HEIGHT, pen)
    yield "</svg>"


def photograph(program: str) -> str:
    """Returns the demo's screen from the middle of its second pass."""
    with tempfile.TemporaryDirectory() as folder:
        def tmux(*words: str) -> str:
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/tmux", *words]
            return subprocess.run(command, check=True, stdout=subprocess.PIPE,
                                  encoding="utf-8").stdout

        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS),
             "env", "-u", "NO_COLOR", "TERM=tmux-256color", "LC_ALL=C.UTF-8", program, "demo")
        try:
            deadline = time.monotonic() + 300
            for cue in ("Defrag has ended", "Deleting", r"sweep .* [5-9]\d%"):
                while not re.search(cue, tmux("capture-pane", "-p")):
                    if time.monotonic() > deadline:
                        sys.exit(f"the demo never showed '{cue}'")
                    time.sleep(0.1)
            return tmux("capture-pane", "-ep")
        finally:
            tmux("kill-server")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    screen = sys.stdin.buffer.read().decode() if sys.argv[1] == "-" else photograph(sys.argv[1])
    sys.stdout.buffer.write("\n".join([*draw(screen), ""]).encode())
