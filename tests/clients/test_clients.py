"""Real programs, in several languages, through the system's loader."""

import json
import os
import platform
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import HERE, LIBRARY, ROOT, SQUARES, on_davit, run


def test_clinfo_shows_the_device_with_no_error():
    done = on_davit("clinfo")
    assert "Davit on " in done.stdout
    assert "error -" not in done.stdout + done.stderr


def test_a_c_program_runs_a_kernel_in_silence(squares):
    done = on_davit(squares)
    assert (done.stdout, done.stderr) == (SQUARES, "")


def test_closing_the_library_with_work_in_flight_is_harmless(squares):
    Path("davit.icd").write_text(str(LIBRARY))
    assert run(squares, "unload", LIBRARY, env={"OCL_ICD_VENDORS": Path.cwd()}).stdout == SQUARES


@pytest.mark.skipif(platform.machine() != "x86_64", reason="XSAVE is x86's")
def test_a_cpu_whose_system_has_xsave_off_runs_no_instruction_that_needs_it(squares):
    done = on_davit("qemu-x86_64", "-cpu", "max,-xsave", squares, "halves")
    assert done.stdout == "1.5 2.5\n" * 4 + SQUARES


def test_pyopencl_runs_kernels_before_and_after_a_fork():
    assert on_davit(sys.executable, HERE / "squares.py").stdout == "Davit [0, 1, 4, 9]\n"


def test_pyopencl_never_takes_a_failed_launch_for_a_result():
    assert on_davit(sys.executable, HERE / "failed_launch.py").stdout == "ok\n"


def test_java_hears_of_a_fault_from_a_thread_of_ours():
    java = ["java", "-Djava.library.path=/usr/lib/jni", "-cp", "/usr/share/java/lwjgl.jar", HERE / "Callback.java"]
    result, heard = on_davit(*java).stdout.splitlines()
    assert result == "4 9"
    assert heard.startswith("other thread: clEnqueueNDRangeKernel: ") and "null" in heard and "square" in heard


@pytest.fixture(scope="module")
def gl_sharing(compile_c):
    return compile_c(ROOT / "tests/sharing/gl.c", "OpenCL", "EGL", "GL", "X11")


@pytest.mark.parametrize("binding", ["egl", "gles", "glx"])
@pytest.mark.parametrize("kind", ["", "lose-on-reset", "no-error", "lose-on-reset no-error"])
def test_opengl_sharing(gl_sharing, binding, kind):
    server = ["xvfb-run", "--auto-servernum"] if binding == "glx" else []
    assert on_davit(*server, gl_sharing, binding, *kind.split()).stdout == "ok\n"


@pytest.mark.parametrize(("binding", "backend"), [("egl", "wide"), ("egl", "plain"), ("gles", "cranelift")])
def test_multisampled_textures(gl_sharing, binding, backend):
    assert on_davit(gl_sharing, binding, "samples", env={"DAVIT_BACKEND": backend}).stdout == "ok\n"


def test_multisampled_textures_from_spirv(gl_sharing):
    Path("comparers.cl").write_text(run(gl_sharing, "--comparers").stdout)
    run("clang-15", "-c", "-emit-llvm", "-target", "spir64", "-cl-std=CL2.0", "-O0", "comparers.cl")
    run("llvm-spirv-15", "comparers.bc")
    assert on_davit(gl_sharing, "egl", "samples", "comparers.spv").stdout == "ok\n"


def test_the_checker_reports_only_the_samples_out_of_range(gl_sharing):
    done = on_davit(gl_sharing, "egl", "samples", env={"DAVIT_CHECK": "-api,-leaks"}, status=1)
    reports = [line for line in done.stderr.splitlines() if line.startswith("<source>:")]
    assert len(reports) == 2
    assert all('of argument 1 ("image"), whose size is 8 x 4 x 4 [images' in report for report in reports)


# With only an old OpenGL on the display, Davit copies with OpenGL ES.
@pytest.mark.parametrize(("api", "env"), [("egl", {}), ("gles", {}), ("gles", {"MESA_GL_VERSION_OVERRIDE": "2.1"})])
def test_egl_sharing(compile_c, api, env):
    program = compile_c(ROOT / "tests/sharing/egl.c", "OpenCL", "EGL", "GL", "X11")
    assert on_davit(program, api, env=env).stdout == "ok\n"


@pytest.mark.parametrize("binding", ["cgl", "cgl-legacy"])
def test_opengl_sharing_through_a_stand_in_for_cgl(binding):
    sources, is_legacy = ROOT / "tests/sharing", binding == "cgl-legacy"
    cc = ["cc", "-Wall", "-Wextra", "-Werror", "-Wl,--no-as-needed", *["-DLEGACY"] * is_legacy]
    framework = ["-shared", "-fPIC", "-Wl,-soname,/System/Library/Frameworks/OpenGL.framework/OpenGL"]
    run(*cc, *framework, sources / "cgl_stand_in.c", "-o", "cgl_stand_in.so", "-lEGL", "-lGL")
    directly = [f"-L{LIBRARY.parent}", "-ldavit", f"-Wl,-rpath,{LIBRARY.parent}"]
    run(*cc, sources / "gl.c", "-o", "gl", *directly, "-lEGL", "-lGL", "-lX11")
    done = run("./gl", binding, env={"MESA_GL_VERSION_OVERRIDE": "2.1" if is_legacy else "4.1"})
    assert done.stdout == "clCreateFromGLBuffer: there is no OpenGL buffer 9999 in the share group\nok\n"


def test_the_particles_example_draws_a_spiral(compile_c):
    from PIL import Image

    on_davit(compile_c(ROOT / "examples/particles.c", "OpenCL", "EGL", "OpenGL", "png"))
    light = np.asarray(Image.open("particles.png")).sum(axis=2)
    y, x = np.mgrid[-1:1:640j, -1:1:640j]
    assert not light[np.hypot(x, y) > 0.97].any()
    # Each ring has turned by the time elapsed over its radius, and carries two arms.
    for radius in (0.4, 0.6, 0.8):
        ring = abs(np.hypot(x, y) - radius) < 0.01
        arms = (light[ring] * np.exp(2j * np.arctan2(-y[ring], x[ring]))).sum()
        assert abs(np.angle(arms * np.exp(-2j * 40 * 16 * 0.003 / radius))) < 0.3


def test_mpi_ranks_keep_to_their_cores_and_agree_with_one_rank():
    ranks = min(2, len(os.sched_getaffinity(0)))
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    mpirun = ["mpirun", *as_root, "--host", f"localhost:{ranks}", "--mca", "btl", "self,vader", "--use-hwthread-cpus"]
    example = [sys.executable, ROOT / "examples/halo_exchange.py"]
    shared = on_davit(*mpirun, "--bind-to", "hwthread", "-n", str(ranks), *example, "shared.npy")
    assert shared.stdout.count("with 1 compute units") == ranks
    on_davit(*mpirun, "--bind-to", "none", "-n", "1", *example, "alone.npy")
    alone = np.load("alone.npy")
    assert np.array_equal(np.load("shared.npy"), alone)
    assert 0 < alone[128, 85 + 40] < alone[128, 85] <= 1


@pytest.mark.parametrize("count", [1, 128, 129, 50_000])
def test_the_quicksort_example_sorts(count):
    done = on_davit(sys.executable, ROOT / "examples/quicksort.py", str(count))
    assert done.stdout.startswith(f"sorted {count} keys")


@pytest.mark.parametrize("name", ["quicksort", "pipeline"])
def test_the_checker_finds_nothing_in_the_examples(name):
    assert on_davit(sys.executable, ROOT / f"examples/{name}.py", "500", env={"DAVIT_CHECK": "-leaks"}).stderr == ""


def test_the_pipeline_example_loses_no_point():
    assert on_davit(sys.executable, ROOT / "examples/pipeline.py", "300").stdout.startswith("passed ")


@pytest.mark.parametrize("backend", ["wide", "cranelift", "plain"])
def test_every_fault_scenario_is_survived(backend):
    command = [sys.executable, ROOT / "tests/faults/run", f"davit={LIBRARY}", "--json", "verdicts.json"]
    run(*command, env={"DAVIT_BACKEND": backend, "DAVIT_CACHE_DIR": ""})
    results = json.loads(Path("verdicts.json").read_text())["results"]
    assert [row["davit"]["verdict"] for row in results.values()] == ["ok"] * 66
