"""Modules from clang and llvm-spirv."""

import subprocess

import numpy as np
import pyopencl as cl
import pytest
from conftest import BUILT, HERE, from_clang, run

CLASSES = """
template <typename T, int N> struct Ring {
    T items[N] = {};
    int next = 0;
    Ring &operator<<(T item) { items[next++ % N] = item; return *this; }
    template <typename F> T fold(F f) const { T all{}; for (T item : items) all = f(all, item); return all; }
};
struct Scope {
    global int &count;
    ~Scope() { count += 1000; }
};
kernel void k(global int *out) {
    int i = get_global_id(0);
    Scope scope{out[i]};
    Ring<int, 3> ring;
    ring << 1 << 2 << 3 << i;
    out[i] = ring.fold([&](int all, int item) { return 2 * all + item * i; });
}
"""


ALIGNED = """
#define OFF(object, bytes) (hidden((size_t)&(object)) % (bytes) != 0)
typedef struct { char c[3]; } __attribute__((aligned(8192))) Page;
constant char table[3] __attribute__((aligned(65536))) = {1};
global Page variable;
size_t hidden(size_t address) { volatile size_t copy = address; return copy; }
__attribute__((noinline)) int called(Page page) { return OFF(page, 8192); }
kernel void k(global int *out, char before, Page given, local char *small, local Page *pages) {
    local char ours[3] __attribute__((aligned(32768)));
    char mine[3] __attribute__((aligned(16384)));
    int wrong = OFF(table, 65536) | OFF(variable, 8192) << 1 | OFF(given, 8192) << 2 | OFF(*pages, 8192) << 3;
    out[get_global_id(0)] = 100 * given.c[2] + (wrong | OFF(ours, 32768) << 4 | OFF(mine, 16384) << 5 | called(given) << 6);
}
"""


def results_of(program, context):
    layout = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    pixels = np.arange(128, dtype=np.uint8).reshape(4, 8, 4)
    image = cl.create_image(context, cl.mem_flags.COPY_HOST_PTR, layout, (8, 4), hostbuf=pixels)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    given = [np.arange(12, dtype=np.float32).tobytes(), image, sampler]
    return {name: run(program, name, 512, 32, (16,), given) for name in program.kernel_names.split(";")}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_kernels_give_what_their_source_does(context, level):
    source = (HERE / "kernels.cl").read_text()
    expected = results_of(cl.Program(context, source).build("-cl-std=CL3.0"), context)
    assert len(expected) == 7 and all(len(set(values)) > 20 for values in expected.values())
    assert results_of(cl.Program(context, from_clang(source, level)).build(), context) == expected


@pytest.mark.parametrize("level", [None, "-O0", "-O2"])
def test_variables_and_arguments_are_aligned(context, level):
    program = cl.Program(context, from_clang(ALIGNED, level) if level else ALIGNED).build("-cl-std=CL3.0")
    given = [np.int8(1), bytes([7] * 8192), cl.LocalMemory(1), cl.LocalMemory(3 * 8192)]
    assert run(program, count=8, items=8, group=(4,), given=given) == [700] * 8


@pytest.mark.parametrize("options", [["-O0", "-g"], ["-O2"]])
def test_classes_templates_and_lambdas(context, options):
    program = cl.Program(context, from_clang(CLASSES, "-x", "clcpp", *options)).build()
    assert run(program, count=8, items=8) == [1000 + (4 * i + 7) * i for i in range(8)]


def test_modules_link_with_source_and_survive_as_binaries(context):
    shared = "typedef struct { int a; long b; } Pair; Pair twice(Pair p); int less(int x); extern constant int STEP;"
    module = from_clang(shared + "Pair twice(Pair p) { p.a *= 2; p.b = less(p.b); return p; } constant int STEP = 5;")
    source = """int less(int x) { return x - 1; }
        kernel void k(global int *o) { Pair p = {3, 4}, q = twice(p); vstore4((int4)(p.a, q.a, q.b, STEP), 0, o); }"""
    linked = cl.link_program(context, [cl.Program(context, it).compile() for it in (module, shared + source)])
    reloaded = cl.Program(context, context.devices, linked.binaries).build()
    assert run(linked, count=4) == run(reloaded, count=4) == [3, 6, 3, 5]


def test_units_share_an_inline_variable(context):
    header = "inline global int calls = 0; void bump();"
    units = ["void bump() { calls += 2; }", "kernel void k(global int *o) { calls++; bump(); *o = calls; }"]
    objects = [cl.Program(context, from_clang(header + it, "-x", "clcpp")).compile() for it in units]
    assert run(cl.link_program(context, objects), count=1) == [3]


def test_a_stray_write_is_dropped_and_reported_at_its_line(context, capfd):
    source = '#line 40 "edge.cl"\nkernel void k(global int *out) {\n  out[0] = out[-9] + 1;\n  out[1L << 30] = 2;\n}'
    assert run(cl.Program(context, from_clang(source, "-O0", "-g")).build(), count=1) == [1]
    assert "edge.cl:42:" in capfd.readouterr().err


def test_a_struct_in_local_memory_that_optimising_has_given_undefined_members(context):
    source = """typedef struct { int a, b; } Pair;
        kernel void k(global int *out) {
            local volatile Pair shared;
            if (get_local_id(0) == 0) shared = (Pair){3, 4};
            barrier(CLK_LOCAL_MEM_FENCE);
            Pair own = shared;
            out[get_local_id(0)] = own.a * 10 + own.b;
        }"""
    assert run(cl.Program(context, from_clang(source, "-O2")).build(), count=2, items=2, group=(2,)) == [34, 34]


def test_printf(context, capfd):
    source = 'kernel void k(global int *o) { printf("%s %d %.1f %v2hhd\\n", "is", *o - 1, 2.5f, (char2)(-3, 4)); }'
    run(cl.Program(context, from_clang(source, "-O2")).build())
    assert capfd.readouterr().out == "is -1 2.5 -3,4\n"


def test_the_command_builds_modules_and_their_indices_stay_in_lanes(tmp_path):
    source = "kernel void k(global float *a, global float *b) { int i = get_global_id(0); a[i] = b[i + 1]; }"
    module, path = from_clang(source, "-O2"), tmp_path / "a module.spv"
    outcomes = []
    for text in (module, module[:-6]):
        path.write_bytes(text)
        command = [BUILT / "davit", "build", path, "--explain"]
        outcomes.append(subprocess.run(command, capture_output=True, text=True, check=False))
    assert outcomes[0].returncode == 0 and "lanes" in outcomes[0].stdout and "gather" not in outcomes[0].stdout
    assert outcomes[1].returncode == 1 and "cut short" in outcomes[1].stderr
