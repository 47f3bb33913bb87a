"""What a project's CI needs of `davit run --check`: reports that can be opened, and ways to accept one."""

import json
import re
import sys
from pathlib import Path

from conftest import HERE, davit_run

KERNEL = """\
kernel void flip(global int *out) {
    local int row[16];
    int l = get_local_id(0);
    /* \u00e9 */ row[l] = l + 1;
    out[l] = row[15 - l];
}
"""
TEST = """\
from pathlib import Path
import pyopencl as cl
from programs import context, counting, queue

def test_flip():
    source = "#define UNUSED\\n" * 7 + Path("flip.txt").read_text()
    cl.Program(context, source).build().flip(queue, (16,), (16,), counting(16)).wait()
"""


def under_pytest(kernel, *flags, status):
    """The run's own output, and its SARIF run."""
    Path("flip.txt").write_text(kernel)
    Path("test_flip.py").write_text(TEST)
    command = [sys.executable, "-m", "pytest", "-q", "test_flip.py"]
    env = {"PYTHONPATH": str(HERE), "DAVIT_CACHE_DIR": str(Path.cwd())}
    done = davit_run("--check=-leaks", "--sarif", "out.sarif", *flags, "--", *command, status=status, env=env)
    return done.stderr, json.loads(Path("out.sarif").read_text())["runs"][0]


def test_the_summary_has_whole_reports_in_a_saved_source():
    summary, _ = under_pytest(KERNEL, status=1)
    assert all(text in summary for text in ["row[l] = l + 1;", "row[15 - l];", "first in test_flip.py::test_flip\n"])
    file, line = re.search(r"(.+):(\d+):\d+: error", summary).groups()
    assert Path(file).read_text().splitlines()[int(line) - 1] == "    out[l] = row[15 - l];"


def test_a_source_is_matched_to_the_file_that_holds_it():
    Path("my kernels").mkdir()
    Path("my kernels/flip.cl").write_text("// Flips.\n" + KERNEL.replace("    ", "      "))
    Path("decoy.cl").write_text("kernel void other(global int *out) {\n    out[l] = row[15 - l];\n}\n")
    summary, run = under_pytest(KERNEL, status=1)
    assert "my kernels/flip.cl:6:16: error" in summary
    place = run["results"][0]["relatedLocations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "my%20kernels/flip.cl"
    assert (run["columnKind"], place["region"]["startLine"], place["region"]["startColumn"]) == (
        "unicodeCodePoints",
        5,
        15,
    )


def test_a_comment_accepts_only_its_own_check():
    under_pytest(KERNEL.replace("+ 1;", "+ 1; // davit: allow bounds, not races"), status=1)
    summary, run = under_pytest(KERNEL.replace("+ 1;", "+ 1; /* davit: allow bounds, races: in lockstep */"), status=0)
    assert (summary, run["results"]) == ("", [])


def test_a_baseline_survives_moved_lines_and_accepts_nothing_new():
    baseline = ["--baseline", "known.json"]
    assert "cannot read known.json" in davit_run("--check", *baseline, "--", "true", status=1).stderr
    under_pytest(KERNEL, *baseline, "--update-baseline", status=0)
    summary, run = under_pytest("\n\n" + KERNEL.replace("    ", "\t"), *baseline, status=0)
    assert (summary, run["results"]) == ("davit: the baseline accepts 1 of the findings\n", [])
    _, run = under_pytest(KERNEL.replace("}", "    out[16] = 0;\n}"), *baseline, status=1)
    assert [result["ruleId"] for result in run["results"]] == ["bounds"]


def test_a_finding_of_the_host_has_a_location():
    program = [sys.executable, HERE / "programs.py", "buggy", "error_that_is_ignored"]
    davit_run("--check", "--sarif", "out.sarif", "--", *program, status=1)
    [result] = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("/programs.py")
