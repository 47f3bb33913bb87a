"""`davit run --check` reports every bug of `programs.py` at its line, and nothing of their twins."""

import json
import re
import sys
from pathlib import Path

import pytest
from conftest import HERE, davit_run

PROGRAMS = [sys.executable, HERE / "programs.py"]
BUGGY_FILES = ["bounds.cl", "races.cl", "groups.cl", "uninitialised.cl"]
HOST_BUGS = {
    "launch_before_the_unmap": (
        "mapped",
        'kernel "add" reads bytes 0 to 255 of a buffer of 256 bytes, its argument 0 ("p"), while',
    ),
    "write_under_a_reader": ("mapped", "is mapped for reading"),
    "read_in_another_queue": ("order", "a read command"),
    "queue_out_of_order": ("order", "a fill command"),
    "halves_that_overlap": ("order", 'which kernel "add"'),
    "parts_that_interleave": ("order", 'kernel "part" reads some of bytes'),
    "column_read_beside_a_kernel": ("order", "a read command"),
    "kernel_that_steps_over_a_mapping": ("mapped", "some of bytes 0 to 16128"),
    "first_of_many_writes": ("order", "a fill command"),
    "race_in_a_large_buffer_of_bytes": ("races", "of another group"),
    "large_read_past_the_end": ("bounds", "work-item 32767 reads 4 bytes at offset 131072"),
    "large_read_askew": ("alignment", "32768 times"),
    "large_read_of_a_gap": ("uninitialised", "work-item 999 writes"),
    "large_read_of_a_mapping": ("mapped", "is mapped for writing"),
    "large_read_beside_another_queue": ("order", 'kernel "k"'),
    "image_half_filled": ("uninitialised", 'reads pixel (0, 3) of argument 1 ("in") here, which was never'),
    "flush_taken_for_a_wait": ("order", 'which kernel "add"'),
    "half_written_and_then_copied": ("uninitialised", 'in kernel "add", work-item 32 writes 4 bytes at offset 128'),
    "error_that_is_ignored": ("api", "clEnqueueReadBuffer fails with -30: 260 bytes at offset 0 pass the end"),
    "buffer_never_released": ("leaks", "still alive at exit: 1 memory object"),
}


def checked(*arguments, checks="--check", **options):
    """What the run printed, and the results in its SARIF."""
    done = davit_run(checks, "--sarif", "out.sarif", "--", *arguments, **options)
    return done, json.loads(Path("out.sarif").read_text())["runs"][0]["results"]


def marked(path):
    """Each kernel, check and line that the file's comments ask for."""
    kernel, marks = None, set()
    for number, line in enumerate(path.read_text().splitlines(), 1):
        kernel = (re.findall(r"kernel void (\w+)", line) or [kernel])[0]
        marks |= {
            (caller or kernel, check, number) for check, caller in re.findall(r"// bug: (\w+)(?: in (\w+))?", line)
        }
    return marks


def reported(results):
    found = set()
    for result in results:
        kernel, check = re.findall(r'in kernel "(\w+)"', result["message"]["text"])[0], result["ruleId"]
        places = result["locations"] + (result["relatedLocations"] if check == "races" else [])
        found |= {(kernel, check, place["physicalLocation"]["region"]["startLine"]) for place in places}
    return found


@pytest.mark.parametrize("backend", ["wide", "plain"])
@pytest.mark.parametrize("name", BUGGY_FILES)
def test_each_bug_in_a_kernel_is_reported_at_its_line(name, backend):
    path = HERE / "kernels" / name
    assert {kernel for kernel, _, _ in marked(path)} == set(re.findall(r"kernel void (\w+)", path.read_text()))
    _, results = checked(*PROGRAMS, "buggy", path, status=1, env={"DAVIT_BACKEND": backend})
    assert reported(results) == marked(path)


@pytest.mark.parametrize("name", [*BUGGY_FILES, "correct.cl"])
def test_correct_kernels_are_quiet(name):
    done, results = checked(*PROGRAMS, "mended", HERE / "kernels" / name)
    assert (done.stderr, results) == ("", [])


@pytest.mark.parametrize("name", HOST_BUGS)
def test_each_bug_of_the_host_is_reported_and_its_twin_is_quiet(name):
    check, words = HOST_BUGS[name]
    done, results = checked(*PROGRAMS, "buggy", name, status=0 if check == "leaks" else 1)
    assert {result["ruleId"] for result in results} == {check} and words in done.stderr
    assert checked(*PROGRAMS, "mended", name)[0].stderr == ""


def test_a_report_reads_like_a_diagnostic_and_counts_all_processes():
    once = [*map(str, PROGRAMS), "buggy", str(HERE / "kernels/bounds.cl"), "write_before_the_start"]
    done, results = checked("sh", "-c", '"$@"; "$@" 2>/dev/null; exit 0', "sh", *once, status=1)
    what = 'work-item 0 writes 4 bytes at offset -4 of argument 0 ("out")'
    assert done.stderr.splitlines()[:4] == [
        f'<source>:10:27: error: in kernel "write_before_the_start", {what}, which has 256 bytes [bounds]',
        "   10 |     if (BUG(true, i > 0)) out[i - 1] = i; // bug: bounds",
        "      |                           ^",
        "davit: the checks found 1 bug:",
    ]
    assert [result["occurrenceCount"] for result in results] == [2]


@pytest.mark.parametrize(
    ("chosen", "expected"), [("images,access", {"images", "access"}), ("-bounds,-images", {"access", "alignment"})]
)
def test_checks_can_be_chosen(chosen, expected):
    _, results = checked(*PROGRAMS, "buggy", HERE / "kernels/bounds.cl", checks=f"--check={chosen}", status=1)
    assert {result["ruleId"] for result in results} == expected
    assert "names of checks" in davit_run("--check=typo", "--", "true", status=2).stderr


@pytest.mark.parametrize("backend", ["wide", "cranelift"])
@pytest.mark.parametrize("group", [1, 5, 50])
def test_only_lanes_that_run_are_checked(group, backend):
    script = f"""
import pyopencl as cl
from programs import context, counting, queue
source = "kernel void k(global int *p, global int *q) {{ int i = get_global_id(0); if (i % 3) p[i] = q[i + 3]; }}"
cl.Program(context, source).build().k(queue, (100,), ({group},), counting(100), counting(100)).wait()
"""
    done, results = checked(sys.executable, "-c", script, status=1, env={"DAVIT_BACKEND": backend, "PYTHONPATH": HERE})
    assert len(results) == 1 and "[bounds, 2 times]" in done.stderr
    assert 'work-item 97 reads 4 bytes at offset 400 of argument 1 ("q")' in done.stderr
