"""Rewrites the tables of docs/performance.md and its chart, from what `benches/compare --json` wrote."""

import argparse
import json
import math
import re
from pathlib import Path
from statistics import geometric_mean
from xml.etree import ElementTree

DOCS = Path(__file__).resolve().parents[2] / "docs"
OVERHEADS = {
    "first_result_ms": "Process start to first result, ms",
    "memory_mb": "Peak memory, MB",
    "round_trip_us": "Launch and wait, µs",
    "queued_launch_us": "Queued launch, µs",
}
# The chart's pixels: for a row, left of a lead of 1, and for each doubling.
ROW, LEFT, OCTAVE = 15, 190, 90


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def kernels(report: dict) -> str:
    figures, leads = report["figures"], report["leads"]
    drivers = list(next(iter(figures["run"].values())))

    def row(name: str) -> list[str]:
        times = [f"{figures['run'][name].get(driver, math.nan):.2f}" for driver in drivers]
        build = figures["build"][name][drivers[0]]
        return [name, *times, f"{leads['run'][name]:.2f}", f"{build:.1f}", f"{leads['build'][name]:.0f}"]

    run, build = (geometric_mean(leads[kind].values()) for kind in ("run", "build"))
    mean = ["**geometric mean**", *[""] * len(drivers), f"**{run:.2f}**", "", f"**{build:.0f}**"]
    header = ["kernel", *(f"{driver}, ms" for driver in drivers), "lead", "build, ms", "lead"]
    return table(header, [*map(row, leads["run"]), mean])


def overheads(report: dict) -> str:
    figures, leads = report["figures"]["latency"], report["leads"]["latency"]
    rows = [
        [text, *(f"{it:.1f}" for it in figures[key].values()), f"{leads[key]:.1f}"] for key, text in OVERHEADS.items()
    ]
    return table(["", *figures["memory_mb"], "lead"], rows)


def chart(leads: dict[str, float]) -> ElementTree.ElementTree:
    """A bar for each kernel, on a scale of doublings."""
    octaves, height = math.ceil(math.log2(max(leads.values()))), ROW * (len(leads) + 4)
    size = {"width": str(LEFT + OCTAVE * octaves + 50), "height": str(height)}
    svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg", style="font: 11px sans-serif")

    def add(tag: str, text: str = "", **attributes: object) -> None:
        ElementTree.SubElement(svg, tag, {name: str(value) for name, value in attributes.items()}).text = text

    add("rect", width="100%", height="100%", fill="white")
    add("text", "Warm launch: how many times as fast as the faster of PoCL and Intel", x=LEFT, y=ROW)
    for octave in range(octaves + 1):
        x = LEFT + OCTAVE * octave
        add("line", x1=x, x2=x, y1=1.5 * ROW, y2=height - 1.5 * ROW, stroke="#ddd" if octave else "black")
        add("text", f"{2**octave}", x=x - 3, y=height - 8)
    for row, (name, lead) in enumerate(sorted(leads.items(), key=lambda it: -it[1]), 2):
        length, y = round(OCTAVE * math.log2(lead)), ROW * row
        colour = "#2a6fb0" if lead >= 1 else "#c0392b"
        add("text", name, x=8, y=y + 10)
        add("rect", x=LEFT + min(length, 0), y=y, width=abs(length), height=ROW - 3, fill=colour)
        add("text", f"{lead:.1f}", x=LEFT + max(length, 0) + 4, y=y + 10)
    return ElementTree.ElementTree(svg)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/publish", description=__doc__)
    parser.add_argument("yardstick", type=Path, help="the figures of --set yardstick")
    parser.add_argument("fields", type=Path, help="the figures of --set fields")
    arguments = parser.parse_args()
    yardstick, fields = (json.loads(path.read_text()) for path in (arguments.yardstick, arguments.fields))
    page = (DOCS / "performance.md").read_text()
    for name, text in {
        "yardstick": kernels(yardstick),
        "fields": kernels(fields),
        "overheads": overheads(yardstick),
    }.items():
        before, _, after = re.split(rf"(?<=<!-- {name} -->\n)((?:\|.*\n)*)", page)
        page = before + text + after
    (DOCS / "performance.md").write_text(page)
    chart(yardstick["leads"]["run"] | fields["leads"]["run"]).write(DOCS / "performance.svg", encoding="unicode")


if __name__ == "__main__":
    main()
