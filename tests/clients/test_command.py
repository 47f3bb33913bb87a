"""The davit command."""

import importlib.util
import json
import os
import platform
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import DAVIT, LIBRARY, ROOT, SQUARES, on_davit, run

KERNEL = """\
#define TWICE(x) \\
    (2 * (x))
// Caf\xe9
kernel void pick(global int *to, global const int *from, global const int *at) {
    int i = get_global_id(0);
    to[i] = TWICE(from[at[i]]);
}
"""


def test_the_demo_needs_no_loader_and_checks_itself():
    assert "all of them right" in run(DAVIT, "demo", env={"OCL_ICD_VENDORS": "/nonexistent"}).stdout


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
def test_run_passes_on_the_status_and_leaves_nothing(script, status):
    on_davit("sh", "-c", script, status=status, env={"TMPDIR": Path.cwd()})
    assert not list(Path().glob("davit-*"))


def test_run_names_a_program_that_is_missing():
    assert "no-such-program" in on_davit("no-such-program", status=127).stderr


def test_run_passes_on_a_signal():
    script = "trap 'exit 9' TERM; sleep 0.2; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([DAVIT, "run", "sh", "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 9


def test_run_hides_the_drivers_of_pyopencls_folder_and_of_the_variables():
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    original, own = Path(importlib.util.find_spec("pyopencl").origin).parent, next(Path().glob("env/lib/*/site-*"))
    shutil.copytree(original, own / "pyopencl")
    (own / "rest.pth").write_text(f"{original.parent}\n")
    other = Path(shutil.copy(LIBRARY, "libother.so")).resolve()
    count = ["-c", "import pyopencl; print(len(pyopencl.get_platforms()))"]
    variables = {"OCL_ICD_FILENAMES": other, "PATH": f"{Path('env/bin').resolve()}:{os.environ['PATH']}"}
    assert on_davit("python", *count, env=variables).stdout == "1\n"

    (own / "pyopencl/.libs/other.icd").write_text(f"{other}\n")
    Path("davit.icd").write_text(f"{LIBRARY}\n")
    assert run("env/bin/python", *count, env={"OCL_ICD_VENDORS": Path.cwd()}).stdout == "2\n"
    for python in ["python", "env/bin/python"]:
        assert on_davit(python, *count, env=variables).stdout == "1\n"


def test_run_names_a_folder_with_a_final_slash_for_khronos_loaders():
    assert on_davit("sh", "-c", 'cat "$OCL_ICD_VENDORS"*.icd').stdout.endswith("/libdavit.so\n")


def test_run_can_pose_as_a_gpu(squares):
    on_davit(squares, "gpu", status=4)
    assert run(DAVIT, "run", "--gpu", "--", squares, "gpu").stdout == SQUARES


def test_a_time_limit_names_the_kernel(squares):
    assert 'kernel "square" was stopped' in run(DAVIT, "run", "--timeout", "0.2", squares, "endless", status=5).stderr
    assert "seconds above 0" in run(DAVIT, "run", "--timeout", "soon", squares, status=2).stderr


def test_a_stopped_launch_fails_the_run_even_if_the_program_succeeds(squares):
    careless = ["--", "sh", "-c", '"$0" endless 2>/dev/null; true', squares]
    assert 'stopped kernel "square"' in run(DAVIT, "run", "--timeout", "0.2", *careless, status=1).stderr
    run(DAVIT, "run", *careless, env={"DAVIT_TIMEOUT": "0.2"}, status=1)
    assert run(DAVIT, "run", "--timeout", "60", squares).stderr == ""


def test_the_profile_sums_up_every_process(squares):
    done = run(DAVIT, "run", "--profile", "--trace", "trace.json", "--", "sh", "-c", '"$0"; "$0"', squares)
    assert done.stdout == 2 * SQUARES
    assert re.search(r"^square +2 ", done.stderr, re.MULTILINE)
    assert re.search(r"square takes 100% of the run time:\n  from the start: [^\n]*work-item[^\n]*\n$", done.stderr)
    launches = [event for event in json.loads(Path("trace.json").read_text()) if event["cat"] == "launch"]
    assert [event["name"] for event in launches] == ["square"] * 2
    assert launches[0]["pid"] != launches[1]["pid"]


def test_perf_gets_the_names_of_kernels(squares):
    process = run(DAVIT, "run", "--perf-map", "--", "sh", "-c", 'echo $$; exec "$0"', squares).stdout.split()[0]
    names = Path(f"/tmp/perf-{process}.map")
    text = names.read_text()
    names.unlink()
    assert re.fullmatch(r"([0-9a-f]+ [0-9a-f]+ square .*\n)+", text)


def test_the_cache_is_shown_and_cleared(squares):
    on_davit(squares)
    Path("cache/notes.txt").write_text("mine")
    assert ": 1 entries" in run(DAVIT, "cache").stdout
    assert ": 0 entries" in run(DAVIT, "cache", "clear").stdout
    assert os.listdir("cache") == ["notes.txt"]


def documented_settings():
    rows = re.findall(r"^  (DAVIT_\w+): (.*) \(default: (.*)\)\n +(.*)", run(DAVIT, "--help").stdout, re.MULTILINE)
    assert len(rows) >= 10
    return rows


def test_the_page_of_settings_has_the_rows_of_the_table():
    page = [line for line in (ROOT / "docs/settings.md").read_text().splitlines() if line.startswith("| `DAVIT_")]
    assert page == ["| `{}` | {} | {} | {} |".format(*row) for row in documented_settings()]


def test_a_bad_setting_is_refused_with_the_values_allowed():
    for name, allowed, _, _ in documented_settings():
        if allowed not in ("a file", "a folder"):
            assert f'{name} is "-3x", but must be {allowed}' in run(DAVIT, "info", status=2, env={name: "-3x"}).stderr


def test_info_says_why_the_loader_cannot_see_davit():
    def info():
        return run(DAVIT, "info", env={"OCL_ICD_VENDORS": Path.cwd(), "DAVIT_THREADS": 3, "DAVIT_THRADS": 1}).stdout

    assert re.search(r"Threads +3\n", info()) and re.search(r"DAVIT_THRADS +is not a setting", info())
    assert "does not see Davit: OCL_ICD_VENDORS" in info()
    Path("old.icd").write_text("/moved/libdavit.so\n")
    assert "old.icd names a library that does not load" in info()
    Path("new.icd").write_text(f"{LIBRARY}\n")
    assert "sees Davit" in info()


def test_install_and_uninstall_touch_only_their_own_file():
    Path("env/conda-meta").mkdir(parents=True)
    vendors = Path("env/etc/OpenCL/vendors")
    vendors.mkdir(parents=True)
    (vendors / "other.icd").write_text("libother.so\n")
    run(DAVIT, "install", env={"CONDA_PREFIX": Path("env").resolve()})
    assert "Platform #0: Davit" in run("clinfo", "-l", env={"OCL_ICD_VENDORS": vendors}).stdout
    run(DAVIT, "uninstall", "--prefix", "env")
    assert os.listdir(vendors) == ["other.icd"]
    assert "pip install pyopencl" in run(DAVIT, "install", "--prefix", ".", status=1).stderr


def test_build_points_at_errors_in_colour_only_on_a_terminal():
    Path("bad.cl").write_text("kernel void k(global int *p) {\n    p[0] = missing;\n}\n")
    plain = run(DAVIT, "build", "bad.cl", status=1).stderr
    assert "bad.cl:2:12" in plain and "p[0] = missing;" in plain and "\x1b" not in plain
    ours, theirs = pty.openpty()
    subprocess.run([DAVIT, "build", "bad.cl"], stderr=theirs, env={"TERM": "xterm"}, check=False)
    assert b"\x1b[31merror" in os.read(ours, 4096)
    run(DAVIT, "build", "bad.cl", "-D", 'missing=sizeof("a \\"b")', "--explain")
    assert "-cl-nonsense" in run(DAVIT, "build", "bad.cl", "-cl-nonsense", status=2).stderr
    assert "absent.cl" in run(DAVIT, "build", "absent.cl", status=1).stderr


def test_build_explains_and_emits():
    Path("pick.cl").write_text(KERNEL)
    explained = run(DAVIT, "build", "--explain", "pick.cl").stdout
    assert "pick" in explained and re.search(r"pick.cl:6.*gather|gather.*pick.cl:6", explained)
    assert "store" in run(DAVIT, "build", "pick.cl", "--emit", "ir").stdout
    assert "ret" in run(DAVIT, "build", "pick.cl", "--emit=asm", "--local-size", "16,4").stdout
    run(DAVIT, "build", "pick.cl", "--emit", "binary", "-o", "pick.bin")
    load = "import pyopencl as cl; c = cl.create_some_context(False); "
    load += "print(cl.Program(c, c.devices, [open('pick.bin', 'rb').read()]).build().kernel_names)"
    assert on_davit(sys.executable, "-c", load).stdout == "pick\n"
    assert '"pick"' in run(DAVIT, "build", "pick.cl", "--kernel", "other", status=1).stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the estimates are for AVX2")
@pytest.mark.parametrize(
    ("hint", "chains", "plan"),
    [
        ("float", 6, "interleaved"),
        ("float4", 6, "interleaved"),
        ("float8", 6, "one work-item at a time"),
        ("float8", 1, "interleaved"),
    ],
)
def test_a_hint_that_fills_a_register_decides_a_close_call(hint, chains, plan):
    each = f"for (int k = 0; k < {chains}; k++)"
    Path("own.cl").write_text(f"""kernel __attribute__((vec_type_hint({hint}))) void k(global float8 *p) {{
        float8 v[{chains}];
        p += {chains} * get_global_id(0);
        {each} v[k] = p[k];
        for (int j = 0; j < 400; j++) {each} v[k] = v[k] * v[k] + 1;
        {each} p[k] = v[k];
    }}""")
    assert plan in run(DAVIT, "build", "own.cl", "--explain", env={"DAVIT_ISA": "avx2"}).stdout


def test_lanes_share_an_atomic_operation_at_one_address():
    Path("put.cl").write_text(
        "kernel void k(write_only pipe int p, global int *q) { write_pipe(p, q + get_global_id(0)); }"
    )
    assert "in lanes" in run(DAVIT, "build", "put.cl", "-cl-std=CL2.0", "--explain").stdout


def test_build_prints_after_a_pass_and_leaves_out_those_that_are_off():
    Path("pick.cl").write_text(KERNEL)
    after = [DAVIT, "build", "pick.cl", "--emit", "ir", "--after"]
    assert "query.global_id" in run(*after, "link").stdout
    assert "guarded.store.arg0" in run(*after, "guard").stdout
    assert "loop_vectorise" in run(*after, "nonsense", status=2).stderr
    assert "never comes to this pass" in run(*after, "recursion").stderr
    assert "native." in run(*after, "sanitise", env={"DAVIT_CHECK": "1"}).stdout
    run(DAVIT, "build", "pick.cl", "--emit", "asm", "--after", "guard", status=2)

    def explain(passes, status=0):
        return run(DAVIT, "build", "--explain", "pick.cl", env={"DAVIT_DISABLE_PASSES": passes}, status=status)

    assert "the planner is switched off" in explain("licm, plan").stdout
    assert "in lanes" in explain("all,-plan").stdout
    assert "DAVIT_DISABLE_PASSES" in explain("guard", status=2).stderr


MANY_VARIANTS = """\
import pyopencl as cl
context = cl.create_some_context(False)
queue, out = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 4096)
source = "kernel void k(global int *p) { barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = 1; }"
kernel = cl.Program(context, source).build().k
for size in [*range(1, 13), *range(1, 13)]:
    kernel(queue, (size,), (size,), out).wait()
"""


def test_a_kernel_that_has_all_its_variants_still_uses_them():
    run(DAVIT, "run", "--profile", "--trace", "trace.json", "--", sys.executable, "-c", MANY_VARIANTS)
    assert [event["cat"] for event in json.loads(Path("trace.json").read_text())].count("build") == 12


SAVED_FORMS = {
    "crlf": KERNEL.replace("\n", "\r\n").encode(),
    "cr": KERNEL.replace("\n", "\r").encode(),
    "bom": KERNEL.encode("utf-8-sig"),
    "latin-1": KERNEL.encode("latin-1"),
    "shift-jis": KERNEL.replace("Caf\xe9", "日本語").encode("shift-jis"),
    "no final newline": KERNEL.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_builds_to_the_same_code(form):
    def code(*arguments):
        return run(DAVIT, "build", "--emit", "asm", *arguments).stdout

    Path("clean.cl").write_text(KERNEL)
    folder = Path("my \"kernels\" (ü) & 'more'")
    folder.mkdir()
    (folder / "saved.cl").write_bytes(SAVED_FORMS[form])
    Path("outer.cl").write_text("#include <saved.cl>\n")
    (folder / "beside.cl").write_text('#include "saved.cl"\n')
    built = {code(folder / "saved.cl"), code("outer.cl", "-I", folder), code(folder / "beside.cl")}
    assert built == {code("clean.cl")}
