"""Drives gdb and perf through the kernels of stepped.cl, whose lines are named by their comments."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import DAVIT, HERE, ROOT, on_davit, run

SOURCE = HERE / "stepped.cl"
STANDARD = "-cl-std=CL3.0"
TURNED = "data 35 33 31 29 27 25 23 21 51 49 47 45 43 41 39 37\n"


def line(comment):
    return next(at for at, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(f"// {comment}"))


@pytest.fixture(scope="module")
def stepped(compile_c):
    return compile_c(HERE / "stepped.c", "OpenCL")


def expect(script, start, flag="--ex", status=0):
    """Gives gdb each command of `script`. What it prints for one must match the pattern beside it."""
    commands = [word for command, _ in script for word in (flag, "echo @@\\n", flag, command)]
    done = run(*start(commands), status=status)
    for (command, pattern), answer in zip(script, done.stdout.split("@@\n")[1:], strict=True):
        assert re.search(pattern, answer, re.DOTALL), f"{command}: {pattern}\n{done.stdout}\n{done.stderr}"


def debug(script, *program, options=(), status=0):
    expect(script, lambda commands: [DAVIT, "debug", "--batch", *options, *commands, "--", *program], status=status)


def at(comment):
    """The last line that gdb shows has this comment, and its number."""
    return rf"\n?{line(comment)}\t[^\n]*// {comment}\n$"


def value(text):
    return rf"= {re.escape(str(text))}\n$"


THROUGH_A_BARRIER = [
    ("break turn if get_global_id(0) == 10", "pending"),
    ("run", r"turn \(data=0x\w+, bias=1\).*" + at("first")),
    ("work-item", r"global_id \(10, 0, 0\), local_id \(2, 0, 0\), group_id \(1, 0, 0\)"),
    ("print get_local_size(0) * 10 + get_num_groups(0)", value(82)),
    ("list", r"local int tile\[8\];"),
    ("next 4", at("calls twice")),
    ("print pair", value("{first = 20, weight = 0.5}")),
    ("print colour", value("{10, 2, 3}")),
    ("print colour.z", value(3)),
    ("print near", value("{20, 8}")),
    ("print table", value("{7, 8, 9}")),
    ("print data[12]", value(22)),
    ("whatis pair", value("Pair")),
    ("step", r"twice \(n=20\)"),
    ("next", at("in twice")),
    ("bt 2", rf"#0  twice \(n=20\).*#1 .* turn \(data=0x\w+, bias=1\) at \S+/turn.cl:{line('calls twice')}\n"),
    ("finish", value(40)),
    ("next", at("calls exchange")),
    ("step", r"exchange \(tile=0x\w+, mine=41\)"),
    ("next 2", at("the barrier")),
    ("next", at("after the barrier")),
    ("print own", value(2)),
    ("bt 2", rf"#0  exchange.1 .*#1  turn.1 .*:{line('calls exchange')}\n"),
    ("up", at("calls exchange")),
    ("print tile", value("{37, 39, 41, 43, 45, 47, 49, 51}")),
    ("work-item 12", r"local_id \(4, 0, 0\)"),
    ("print mine", value(45)),
    ("work-item 10", r"local_id \(2, 0, 0\)"),
    (f"tbreak {line('in the loop')} if i == 1", "Temporary"),
    ("continue", at("in the loop")),
    ("print mine", value(8)),
    ("next 2", at("last")),
    ("print mine", value(41)),
    ("print theirs", value(47)),
    ("set variable theirs = 1000", ""),
    ("continue", TURNED.replace("47", "1000")),
]


def test_it_steps_through_a_barrier_from_c(stepped):
    debug(THROUGH_A_BARRIER, stepped, SOURCE, "turn", STANDARD)


def test_it_steps_through_a_barrier_from_pyopencl():
    debug(THROUGH_A_BARRIER, sys.executable, HERE / "stepped.py", SOURCE, "turn", STANDARD)


def test_it_starts_a_script(stepped):
    script = Path("script")
    script.write_text(f'#!/bin/sh\nexec "{stepped}" "{SOURCE}" turn {STANDARD}\n')
    script.chmod(0o755)
    debug([("break turn", "pending"), ("run", at("first"))], "./script")


def test_breakpoints_and_reports_last_into_the_next_run(stepped):
    script = [
        ("tbreak stray", "pending"),
        ("run", r"stray \(data"),
        (f"break {line('strays')} if at == 3", "Breakpoint 2 at"),
        ("run", r"at=3\).*" + at("strays")),
        ("continue", r"wrote 4 bytes.*at=1000\)"),
        ("continue", "data 1 1"),
        ("run", r"at=3\).*" + at("strays")),
    ]
    debug(script, stepped, SOURCE, "stray", STANDARD)


def test_ids_hold_in_a_header_and_in_an_uneven_group_of_two_dimensions():
    Path("half.h").write_text("float half_of(float x) {\n    return x / 2;\n}\n")
    Path("host.py").write_text(
        "import pyopencl as cl\n"
        "queue = cl.CommandQueue(context := cl.Context(cl.get_platforms()[0].get_devices()))\n"
        """source = '#include "half.h"\\nglobal float sum = 5;\\n'\n"""
        "source += 'kernel void k() { sum += half_of(work_group_reduce_add((float)get_global_id(0))); }'\n"
        "cl.Program(context, source).build('-cl-std=CL3.0 -I.').k(queue, (5, 4), (3, 2), global_offset=(0, 1)).wait()\n"
    )
    script = [
        ("break half.h:2 if get_global_id(0) == 4 && get_global_id(1) == 4", "pending"),
        ("run", r"half_of \(x=14\)"),
        ("work-item", r"global_id \(4, 4, 0\), local_id \(1, 1, 0\), group_id \(1, 1, 0\)"),
        ("print __local_size", value("{2, 2, 1}")),
        ("print get_global_linear_id()", value(19)),
        ("print sum", value(5 + 2 * 6 * 3 + 7 * 7)),
        ("finish", value(7)),
    ]
    debug(script, sys.executable, "host.py")


def test_the_options_alone_serve_a_plain_gdb(stepped):
    script = [
        (f"break turn.cl:{line('last')} if get_global_id(0) == 3", "pending"),
        ("run", at("last")),
        ("print theirs", value(29)),
        ("print __local_id", value("{3, 0, 0}")),
        ("continue", TURNED),
    ]
    gdb = [DAVIT, "run", "--", "gdb", "-batch", "-iex", "set breakpoint pending on"]
    program = ["--args", stepped, SOURCE, "turn", f"{STANDARD} -g -cl-opt-disable"]
    expect(script, lambda commands: [*gdb, *commands, *program], flag="-ex")


def test_a_program_binary_shows_its_tokens():
    Path("copy.cl").write_text(SOURCE.read_text())
    run(DAVIT, "build", "copy.cl", STANDARD, "--emit", "binary", "-o", "stepped.bin")
    Path("copy.cl").unlink()
    script = [
        ("break twice", "pending"),
        ("run", r"twice \(n=10\).*int doubled = 2 \* n;"),
        ("bt 2", rf"#1 .* turn .*/copy.cl:{line('calls twice')}\n"),
    ]
    debug(script, sys.executable, HERE / "stepped.py", "stepped.bin", "turn")


def test_steps_keep_to_one_work_item_of_a_sub_group(stepped):
    script = [
        (f"tbreak share.cl:{line('odd lanes')} if get_global_id(0) == 2", "pending"),
        ("run", at("odd lanes")),
        ("step", r"twice \(n=13\)"),
        ("next", at("in twice")),
        ("print doubled", value(26)),
        ("finish", at("reduces")),
        ("next", at("shared")),
        ("print get_sub_group_local_id()", value(2)),
        ("print sum", value(172)),
        ("continue", "data" + " 172" * 8 + " 268" * 8),
    ]
    debug(script, stepped, SOURCE, "share", STANDARD)


def test_each_depth_of_a_recursion_has_its_variables(stepped):
    script = [(f"break recurse.cl:{line('unwinds')}", "pending"), ("run", at("unwinds"))]
    for n, rest in [(2, 1), (3, 2), (4, 6)]:
        script += [("print n", value(n)), ("print rest", value(rest)), ("continue", at("unwinds"))]
    debug(script, stepped, SOURCE, "recurse", STANDARD)


def test_a_guard_stops_at_the_line_and_the_work_item(stepped):
    script = [
        ("run", r"work-item \(11, 0, 0\) wrote 4 bytes at offset 4000 .*put \(.*at=1000\).*" + at("strays")),
        ("up", r"stray \(data"),
        ("print id", value(11)),
        ("continue", "data 1 1"),
    ]
    debug(script, stepped, SOURCE, "stray", STANDARD)


def test_a_guard_names_its_lane(stepped):
    script = [("run", r"work-item \(12, 0, 0\) wrote .*" + at("shared")), ("print mine", value(46))]
    debug(script, stepped, SOURCE, "share", f"{STANDARD} -DSTRAYS=46")


def test_a_finding_stops_at_the_line_and_the_work_item(stepped):
    script = [("run", "data race.*" + at("races")), ("print own", value(5)), ("continue", "data 10 11")]
    debug(script, stepped, SOURCE, "race", STANDARD, options=["--check"], status=1)


def test_it_steps_through_spir_v(stepped):
    run("clang-15", "-c", "-emit-llvm", "-target", "spir64", STANDARD, "-O0", "-g", SOURCE, "-o", "stepped.bc")
    run("llvm-spirv-15", "stepped.bc", "-o", "stepped.spv")
    script = [
        (f"tbreak stepped.cl:{line('in twice')} if get_global_id(0) == 10", "pending"),
        ("run", at("in twice")),
        ("bt 2", rf"#0  twice \(n=20\).*#1 .* turn \(data=0x\w+, bias=1\) .*stepped.cl:{line('calls twice')}\n"),
        ("print doubled", value(40)),
        ("up", at("calls twice")),
        ("print pair", value("{first = 20, weight = 0.5}")),
        ("print colour", value("{10, 2, 3}")),
        ("print near", value("{20, 8}")),
        ("print table", value("{7, 8, 9}")),
        ("print data[12]", value(22)),
        (f"tbreak {line('the barrier')}", "Temporary"),
        ("continue", at("the barrier")),
        ("next", at("after the barrier")),
        ("print get_global_id(0)", value(10)),
        (f"tbreak {line('in the loop')} if i == 1", "Temporary"),
        ("continue", at("in the loop")),
        ("print mine", value(8)),
        ("print tile", value("{37, 39, 41, 43, 45, 47, 49, 51}")),
        ("continue", TURNED),
    ]
    debug(script, stepped, "stepped.spv", "turn")


@pytest.mark.parametrize("backend", ["wide", "cranelift", "plain"])
def test_optimised_code_has_lines_and_unwinds_from_every_instruction(stepped, backend, monkeypatch):
    monkeypatch.setenv("DAVIT_BACKEND", backend)
    Path("walk.py").write_text(
        "steps = 0\n"
        "while not gdb.solib_name(gdb.newest_frame().pc()):\n"
        "    assert 'libdavit' in next(filter(None, (gdb.solib_name(it.pc()) for it in frames())))\n"
        "    assert any(it.name() in ('main', 'start_thread') for it in frames())\n"
        "    gdb.execute('stepi', to_string=True)\n"
        "    steps += 1\n"
        "print('walked', steps)\n"
    )
    script = [
        ("tbreak regions_of_turn", "pending"),
        ("run", "regions_of_turn"),
        ("source walk.py", r"walked \d\d+"),
        (f"tbreak turn.cl:{line('last')}", "Temporary"),
        ("continue", at("last")),
        ("continue", TURNED),
    ]
    debug(script, stepped, SOURCE, "turn", STANDARD, options=["--optimised"])


def test_nothing_is_told_or_saved_unless_it_is_asked_for(stepped):
    gdb = [DAVIT, "run", "--", "gdb", "-batch", "-iex", "set breakpoint pending on"]
    script = [("break turn", "pending"), ("run", "^(?!.*Breakpoint 1,).*" + TURNED)]
    program = ["--args", stepped, SOURCE, "turn", f"{STANDARD} -cl-opt-disable"]
    expect(script, lambda commands: [*gdb, *commands, *program], flag="-ex")
    assert not Path("cache/debugged").exists()
    assert on_davit(stepped, SOURCE, "turn", f"{STANDARD} -g").stdout == TURNED
    assert [path.read_text() for path in Path("cache/debugged").glob("*/turn.cl")] == [SOURCE.read_text()]
    run(DAVIT, "cache", "clear")
    assert not Path("cache/debugged").exists()


def test_a_missing_gdb_is_named(stepped):
    assert "cannot run no-gdb" in run(DAVIT, "debug", "--gdb", "no-gdb", "--", stepped, status=127).stderr


def test_perf_names_the_hot_line(stepped):
    record = ["perf", "record", "--event", "cpu-clock:u", "--clockid", "mono", "--no-buildid-cache", "-o", "perf.data"]
    if not shutil.which("perf") or subprocess.run([*record, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system does not let perf record")
    home = {"HOME": Path.cwd()}
    run(*record, DAVIT, "run", "--jitdump", "dump", "--", stepped, SOURCE, "heavy", STANDARD, env=home)
    run("perf", "inject", "--jit", "--input", "perf.data", "--output", "jit.data", env=home)
    listing = run("perf", "annotate", "--input", "jit.data", "--stdio", "--print-line", env=home).stdout
    # A sample falls on the instruction after the slow one, which may be the loop's own.
    assert re.search(rf"heavy.cl:({line('hot') - 1}|{line('hot')})\n", listing), listing
    assert re.search(r"// hot\n( +[\d.]+ :[^\n]*\n)*? +[\d.]+ :[^\n]*sqrt", listing), listing


def test_the_manual_s_wrong_result_is_found_as_it_says():
    example = [sys.executable, shutil.copy(ROOT / "examples/wrong_sums.py", ".")]
    assert on_davit(*example, env={"DAVIT_BACKEND": "plain"}).stdout.startswith("sums [7 7 7 7]")
    assert "wrong_sums.py:17:24: error" in run(DAVIT, "run", "--check", "--", *example, status=1).stderr
    stop = "break sum_rows.cl:8 if get_global_id(0) == 0 && step == 16"
    debug([(stop, ""), ("run", "Breakpoint 1, sum_rows"), ("print part[l + step]", value(1))], *example)
