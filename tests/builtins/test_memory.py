"""Vector loads and stores, copies between address spaces, and the questions that pointers and work-items answer."""

import numpy as np
import pytest
from device import TYPES, WIDTHS, assert_same, build, launch
from test_convert import ROUNDINGS, sources, to_real


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("n", WIDTHS[1:])
def test_unaligned_vectors_pass_through_every_space(name, n):
    given = (np.arange(5 * n + 2) + 1).astype(TYPES[name])
    out = np.zeros_like(given)
    source = f"""
    kernel void k(constant {name} *in, global {name} *out) {{
        local {name} shared[5 * {n} + 1];
        {name} own[{n} + 1];
        size_t i = get_global_id(0);
        vstore{n}(vload{n}(i, in + 1), i, shared + 1);
        vstore{n}(vload{n}(i, shared + 1), 0, own + 1);
        vstore{n}(vload{n}(0, own + 1), i, out + 1);
    }}"""
    launch(build(source), (5,), given, out, group=(5,))
    given[[0, -1]] = 0
    assert_same(out, given, "copy")


@pytest.mark.parametrize("aligned", ["", "a"])
@pytest.mark.parametrize("name", ["float", "double"])
@pytest.mark.parametrize("width", WIDTHS)
def test_halves_in_memory(aligned, name, width):
    n, step = "" if width == 1 else width, 4 if aligned and width == 3 else width
    aligned = aligned if n else ""
    a = np.resize(sources(TYPES[name]), (4800 // width, width))
    halves, back = np.zeros((5, len(a), step), np.float16), np.zeros(a.shape, np.float32)
    stores = "".join(f"vstore{aligned}_half{n}{it}(x, i + {k * len(a)}, h);" for k, it in enumerate(ROUNDINGS))
    source = f"""
    kernel void k(global {name} *a, global half *h, global float *back) {{
        size_t i = get_global_id(0);
        {name}{n} x = {f"vload{n}(i, a)" if n else "a[i]"};
        {stores}
        float{n} y = vload{aligned}_half{n}(i, h);
        {f"vstore{n}(y, i, back)" if n else "back[i] = y"};
    }}"""
    launch(build(source), (len(a),), a, halves, back)
    for rounding, got in zip(ROUNDINGS, halves, strict=True):
        assert_same(got[:, :width], to_real(a, np.float16, rounding), f"vstore_half{rounding}", a)
    assert not halves[:, :, width:].any()
    assert_same(back, halves[0, :, :width].astype(np.float32), "vload_half")


@pytest.mark.parametrize(("name", "n"), [("char", ""), ("float", 3), ("half", 2), ("ulong", 16), ("int", "")])
def test_asynchronous_copies(name, n):
    given = np.random.default_rng(1).integers(1, 100, (2, 90, {"": 1, 3: 4}.get(n, n))).astype(TYPES[name])
    out = np.zeros_like(given)
    source = f"""
    kernel void k(global const {name}{n} *in, global {name}{n} *out) {{
        local {name}{n} tile[50];
        in += get_group_id(0) * 90, out += get_group_id(0) * 90;
        prefetch(in, 90);
        event_t e = async_work_group_copy(tile, in, 30, 0);
        e = async_work_group_strided_copy(tile + 30, in + 30, 20, 3, e);
        wait_group_events(1, &e);
        event_t both[2] = {{async_work_group_copy(out, tile + 30, 20, 0),
                           async_work_group_strided_copy(out + 20, tile, 30, 2, 0)}};
        wait_group_events(2, both);
    }}"""
    launch(build(source), (8, 3), given, out, group=(4, 3))
    want = np.zeros_like(given)
    want[:, :20], want[:, 20:80:2] = given[:, 30::3], given[:, :30]
    assert_same(out, want, "copy")


def box_indices(offset, size, extent, pitches):
    """The index of each byte of a box of elements, whose extent is its elements, lines and planes."""
    z, y, x = np.indices((extent[2], extent[1], extent[0] * size))
    return (offset + z * pitches[1] + y * pitches[0]) * size + x


@pytest.mark.parametrize("group", [(1, 1), (4, 3), (64, 2)])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_asynchronous_copies_of_lines_and_planes(dimensions, group):
    def copy(to, source):
        sides = "{1}_line, {0}_line" if dimensions == 2 else "planes, {1}_line, {1}_plane, {0}_line, {0}_plane"
        places = f"{to}, {to}_offset, {source}, {source}_offset"
        return f"async_work_group_copy_{dimensions}D{dimensions}D({places}, size, count, lines, {sides.format(to, source)}, 0)"

    layouts = ", ".join(
        f"{name}_{part} = *p++" for name in ["in", "tile", "out"] for part in ["offset", "line", "plane"]
    )
    program = build(f"""
    kernel void k(global const ulong *p, global const uchar *in, global uchar *out, global uchar *whole) {{
        local uchar tile[16384];
        size_t size = *p++, count = *p++, lines = *p++, planes = *p++, {layouts};
        event_t e = async_work_group_copy(tile, whole, sizeof tile, 0);
        wait_group_events(1, &e);
        event_t all[3] = {{{copy("tile", "in")}}};
        async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
        all[1] = {copy("out", "tile")};
        all[2] = async_work_group_copy(whole, tile, sizeof tile, 0);
        wait_group_events(3, all);
    }}""")
    rng = np.random.default_rng(dimensions)
    for size in [1, 2, 3, 4, 6, 8, 13, 16] * 4:
        extent = [*rng.integers(0, [13, 7]), rng.integers(0, 5) if dimensions == 3 else 1]
        numbers, boxes = [size, *extent], []
        for _ in range(3):
            offset, line = rng.integers(9), extent[0] + rng.integers(4)
            plane = line * extent[1] + rng.integers(6)
            numbers += [offset, line, plane]
            boxes.append(box_indices(offset, size, extent, (line, plane)))
        given, out, whole = rng.integers(0, 256, (3, 16384), np.uint8)
        want_out, want_whole = out.copy(), whole.copy()
        want_out[boxes[2]] = want_whole[boxes[1]] = given[boxes[0]]
        launch(program, group, np.array(numbers, np.uint64), given, out, whole, group=group)
        assert_same(whole, want_whole, f"copy in of {numbers}")
        assert_same(out, want_out, f"copy out of {numbers}")


def test_generic_pointers_know_their_space():
    out = np.zeros((3, 5), np.int32)
    source = """
    kernel void k(global int *out) {
        local int shared;
        int own = 7, i = get_global_id(0);
        shared = 7;
        out[5 * i + 4] = 7;
        int *p = i == 0 ? (int *)&out[4] : i == 1 ? (int *)&shared : (int *)&own;
        out[5 * i] = to_global(p) ? *to_global(p) : 0;
        out[5 * i + 1] = to_local(p) ? *to_local(p) : 0;
        out[5 * i + 2] = to_private(p) ? *to_private(p) : 0;
        out[5 * i + 3] = get_fence(p) == CLK_LOCAL_MEM_FENCE;
    }"""
    launch(build(source), (3,), out)
    assert out[:, :4].tolist() == [[7, 0, 0, 0], [0, 7, 0, 1], [0, 0, 7, 0]]


def test_linear_ids():
    out = np.zeros((4, 6, 10, 2), np.int32)
    source = """
    kernel void k(global int2 *out) { out[get_global_linear_id()] = (int2)(get_local_linear_id(), get_work_dim()); }"""
    launch(build(source), (10, 6, 4), out, group=(5, 3, 2))
    assert_same(out[..., 0], np.tile(np.arange(30).reshape(2, 3, 5), (2, 2, 2)), "get_local_linear_id")
    assert (out[..., 1] == 3).all()
