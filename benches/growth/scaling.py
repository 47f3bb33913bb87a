"""Shows the CPU time and memory of builds, to machine code, and of queues, at one size and at ten times that.

What an empty kernel costs is left out. It fails if anything grows more than 15 times.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from sources import SHAPES, kernel

HERE = Path(__file__).resolve().parent
MOST_GROWTH = 15
# Below these milliseconds and megabytes, a cost is mostly noise, and counts as this much.
LEAST = (2.0, 1.0)

Cost = list[float]


def children_milliseconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (usage.ru_utime + usage.ru_stime)


def build_cost(davit: Path, source: str, folder: Path, rounds: int) -> Cost:
    """The least milliseconds and megabytes of some runs. GNU time's child does not inherit Python's peak memory."""
    (folder / "k.cl").write_text(source)
    costs = []
    for _ in range(rounds):
        before = children_milliseconds()
        subprocess.run(["time", "-f", "%M", "-o", "peak", davit, "build", "k.cl"], cwd=folder, check=True)
        costs.append([children_milliseconds() - before, int((folder / "peak").read_text()) / 1024])
    return min(costs)


def show(name: str, size: int, small: Cost, large: Cost) -> bool:
    """Prints a row, and gives whether its growth is within the limit."""
    growths = [after / max(before, least) for before, after, least in zip(small, large, LEAST, strict=True)]
    cells = [f"{small[it]:9.1f}{large[it]:9.1f}{growths[it]:8.1f}" for it in range(2)]
    print(f"{name:<28}{size:6}", *cells, flush=True)
    return max(growths) <= MOST_GROWTH


def queues(davit: Path, folder: Path) -> list[bool]:
    subprocess.run(["cc", "-O2", HERE / "queues.c", "-o", folder / "queues", "-lOpenCL"], check=True)
    lines = subprocess.check_output([davit, "run", "--", folder / "queues"], text=True).splitlines()
    rows = [line.rsplit(maxsplit=3) for line in lines[1:]]
    return [
        show(small[0], int(small[1]), [float(it) for it in small[2:]], [float(it) for it in large[2:]])
        for small, large in zip(rows[::2], rows[1::2], strict=True)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/scaling", description=__doc__)
    parser.add_argument("davit", type=Path, help="the command, such as target/release/davit")
    parser.add_argument("--only", nargs="+", choices=[*SHAPES, "queues"], default=[*SHAPES, "queues"], metavar="SHAPE")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    davit, within = options.davit.resolve(), []
    print(f"{'':<28}{'size':>6}", *[f"{unit:>9}{'at 10x':>9}{'growth':>8}" for unit in ("ms", "MB")])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        empty = build_cost(davit, kernel(""), folder, options.rounds)
        for name in filter(SHAPES.__contains__, options.only):
            size, source = SHAPES[name]
            costs = [build_cost(davit, source(it), folder, options.rounds) for it in (size, 10 * size)]
            within.append(show(name, size, *[[cost[it] - empty[it] for it in range(2)] for cost in costs]))
        within += queues(davit, folder) if "queues" in options.only else []
    return 0 if all(within) else 1


if __name__ == "__main__":
    sys.exit(main())
