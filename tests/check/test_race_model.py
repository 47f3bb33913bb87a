"""Random kernels against a model: one that has a race is reported, and each report names two accesses that do race."""

import itertools
import json
import random
import re
import sys
from pathlib import Path

import pytest
from conftest import HERE, davit_run

# As `programs.py` launches them.
ITEMS, GROUP, SUB_GROUP = 64, 16, 8
KERNELS = 150
FENCES = {"scratch": "CLK_LOCAL_MEM_FENCE", "wide": "CLK_GLOBAL_MEM_FENCE"}
# Each with whether it writes, and whether it is atomic. No two stores have one value, and no atomic's result is used.
ACCESSES = [("sum += {0};", False, False)] * 3 + [("{0} = {1} + g;", True, False), ("atomic_or(&{0}, 0);", True, True)]
GUARDS = ["1", "1", "l == 0", "l == 1", "l == 9", "l < 2", "l < 8", "g == 3", "g == 19"]
INDICES = ["l", "l", "l ^ 1", "l ^ 8", "0", "1", "l & 8"]


def random_kernel(rng, first_line):
    """Its lines, and the pairs of line numbers that race."""
    lines, events = [], []
    memory, barriers, sub_group_barriers = rng.choice(list(FENCES)), 0, 0
    base = "g - l + " if memory == "wide" and rng.random() < 0.6 else ""
    for number in range(first_line, first_line + rng.randint(2, 7)):
        if rng.random() < 0.35:
            call, fence = rng.choice(["barrier", "sub_group_barrier"]), rng.choice([memory] * 3 + list(FENCES))
            lines.append(f"{call}({FENCES[fence]});")
            barriers += fence == memory and call == "barrier"
            sub_group_barriers += fence == memory
            continue
        (text, writes, is_atomic), guard, index = rng.choice(ACCESSES), rng.choice(GUARDS), rng.choice(INDICES)
        lines.append(f"if ({guard}) " + text.format(f"{memory}[{base}({index})]", 10_000 * number))
        for g in range(ITEMS):
            ids = {"g": g, "l": g % GROUP}
            if eval(guard, ids):
                cell = (g // GROUP if memory == "scratch" else 0, eval(f"{base}({index})", ids))
                events.append((cell, number, g, writes, is_atomic, {GROUP: barriers, SUB_GROUP: sub_group_barriers}))

    def race(a, b):
        is_ordered = a[2] == b[2] or any(a[2] // size == b[2] // size and a[5][size] != b[5][size] for size in a[5])
        return a[0] == b[0] and (a[3] or b[3]) and not (a[4] and b[4]) and not is_ordered

    return lines, {frozenset((a[1], b[1])) for a, b in itertools.combinations(events, 2) if race(a, b)}


@pytest.mark.parametrize("backend", ["wide", "plain"])
def test_reports_agree_with_the_model(backend):
    rng, lines, races = random.Random(backend), [], {}
    for name in (f"k{count}" for count in range(KERNELS)):
        lines.append(f"kernel void {name}(global int *out, global int *wide, local int *scratch) {{")
        lines.append("int g = get_global_id(0), l = get_local_id(0), sum = 0;")
        body, races[name] = random_kernel(rng, len(lines) + 1)
        lines += [*body, "out[g] = sum; }"]
    Path("random.cl").write_text("\n".join(lines))
    command = [sys.executable, HERE / "programs.py", "buggy", "random.cl"]
    davit_run("--check=races", "--sarif", "out.sarif", "--", *command, status=1, env={"DAVIT_BACKEND": backend})

    reported = set()
    for result in json.loads(Path("out.sarif").read_text())["runs"][0]["results"]:
        name = re.findall(r'in kernel "(\w+)"', result["message"]["text"])[0]
        places = result["locations"] + result["relatedLocations"]
        assert frozenset(place["physicalLocation"]["region"]["startLine"] for place in places) in races[name], result
        reported.add(name)
    assert reported == {name for name, pairs in races.items() if pairs}
    assert KERNELS / 5 < len(reported) < KERNELS * 4 / 5
