"""The image functions, over every format, image type and sampler."""

import itertools

import numpy as np
import pyopencl as cl
import pytest
from device import NAMES, assert_same, build, context, launch, queue, random_bits

# For each order, the channel that gives red, green, blue and alpha ("-" is 0, and "+" is 1).
ORDERS = {"R": "0--+", "A": "---0", "RG": "01-+", "RA": "0--1", "RGBA": "0123", "BGRA": "2103", "ARGB": "1230"}
ORDERS |= {"ABGR": "3210", "INTENSITY": "0000", "LUMINANCE": "000+", "DEPTH": "0--+", "sRGBA": "0123", "sBGRA": "2103"}
ORDERS["RGB"] = "012+"
STORAGE = {"SNORM_INT8": "i1", "SNORM_INT16": "i2", "UNORM_INT8": "u1", "UNORM_INT16": "u2", "HALF_FLOAT": "f2"}
STORAGE |= {f"SIGNED_INT{8 * n}": f"i{n}" for n in (1, 2, 4)} | {f"UNSIGNED_INT{8 * n}": f"u{n}" for n in (1, 2, 4)}
STORAGE |= {"FLOAT": "f4", "UNORM_SHORT_565": "u2", "UNORM_SHORT_555": "u2", "UNORM_INT_101010": "u4"}
# The shift and the mask of red, green and blue.
PACKED = {"UNORM_SHORT_565": ([11, 5, 0], [31, 63, 31]), "UNORM_SHORT_555": ([10, 5, 0], [31] * 3)}
PACKED["UNORM_INT_101010"] = ([20, 10, 0], [1023] * 3)


def image_format(order, kind):
    unnamed = {"ARGB": 0x10B7, "DEPTH": 0x10BD}
    return cl.ImageFormat(unnamed.get(order) or getattr(cl.channel_order, order), getattr(cl.channel_type, kind))


def formats():
    offered = cl.get_supported_image_formats(context(), cl.mem_flags.READ_WRITE, cl.mem_object_type.IMAGE2D)
    return [it for it in itertools.product(ORDERS, STORAGE) if image_format(*it) in offered]


def make_image(order, kind, pixels, shape, is_array=False):
    flags, layout = cl.mem_flags.COPY_HOST_PTR, image_format(order, kind)
    types = ["IMAGE1D", "IMAGE1D_ARRAY" if is_array else "IMAGE2D", "IMAGE2D_ARRAY" if is_array else "IMAGE3D"]
    description = cl.ImageDescriptor()
    description.image_type = getattr(cl.mem_object_type, types[len(shape) - 1])
    description.shape, description.pitches, description.array_size = shape, (0, 0), shape[-1] * is_array
    return cl.Image(context(), flags, layout, desc=description, hostbuf=pixels)


def colours(order, kind, pixels):
    """What reading each row of `pixels` gives."""
    if kind in PACKED:
        shifts, masks = PACKED[kind]
        channels = (pixels >> shifts & masks) / masks
    else:
        channels = np.maximum(pixels / np.iinfo(pixels.dtype).max, -1) if "NORM" in kind else pixels.astype(float)
    if order[0] == "s":
        c = channels[:, :3]
        channels[:, :3] = np.where(c <= 0.04045, c / 12.92, ((c + 0.055) / 1.055) ** 2.4)
    columns = [channels[:, int(it)] if it.isdigit() else np.full(len(pixels), it == "+") for it in ORDERS[order]]
    return np.stack(columns, 1)


def copy_through(order, kind, pixels, written):
    """Reads an image of these pixels, then writes these colours to it. Gives the colours read and the new pixels."""
    name, read = NAMES[written.dtype], np.zeros_like(written)
    suffix = {"float": "f", "int": "i", "uint": "ui", "half": "h"}[name]
    depth = order == "DEPTH"
    source = f"""
    kernel void k(read_write {"image2d_depth_t" if depth else "image2d_t"} image, global {name}4 *read,
                  global {name}4 *written) {{
        int i = get_global_id(0);
        int2 at = (int2)(i % 32, i / 32);
        read[i] = ({name}4)(read_image{suffix}(image, at){", 0, 0, 1" * depth});
        write_image{suffix}(image, at, written[i]{".x" * depth});
    }}"""
    shape, stored = (32, len(pixels) // 32), np.zeros_like(pixels)
    image = make_image(order, kind, pixels, shape)
    launch(build(source), (len(pixels),), image, read, written)
    cl.enqueue_copy(queue(), stored, image, origin=(0, 0), region=shape)
    return read, stored


def test_every_usual_format_is_offered():
    assert {order for order, _ in formats()} == set(ORDERS)
    assert {kind for _, kind in formats()} == set(STORAGE)


@pytest.mark.parametrize(("order", "kind"), formats())
def test_formats_are_read_and_written(order, kind):
    count = 1 if kind in PACKED else int(max(it for it in ORDERS[order] if it.isdigit())) + 1
    pixels = random_bits(np.random.default_rng(1), STORAGE[kind], 1024 * count).reshape(-1, count)
    pixels[0], pixels[1] = (0, 1) if "FLOAT" in kind else (np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
    want = colours(order, kind, pixels)
    dtype = np.int32 if kind.startswith("SIGNED") else np.uint32 if kind.startswith("UNSIGNED") else np.float32
    read, stored = copy_through(order, kind, pixels, want[::-1].astype(dtype))
    np.testing.assert_allclose(read, want, rtol=1e-5 if order[0] == "s" else 1.8e-7 * ("NORM" in kind))
    assert (read[:2] == want[:2]).all()
    assert_same(colours(order, kind, stored), want[::-1], "write")


@pytest.mark.parametrize(
    ("kind", "written", "want"),
    [
        ("UNORM_INT8", np.float32([-1, 2, np.nan, 0.5]), [0, 255, 0, 128]),
        ("SNORM_INT16", np.float32([-np.inf, np.inf, np.nan, -1]), [-32768, 32767, 0, -32767]),
        ("SIGNED_INT8", np.int32([-129, 128, -5, 2**31 - 1]), [-128, 127, -5, 127]),
        ("UNSIGNED_INT16", np.uint32([65536, 2**32 - 1, 0, 9]), [65535, 65535, 0, 9]),
        ("HALF_FLOAT", np.float32([1e6, 2049, 2051, -1e-9]), [np.inf, 2048, 2052, 0]),
        ("HALF_FLOAT", np.float16([1, -2, 0.5, 65504]), [1, -2, 0.5, 65504]),
    ],
)
def test_writes_saturate_and_round(kind, written, want):
    read, stored = copy_through("RGBA", kind, np.zeros((32, 4), STORAGE[kind]), np.tile(written, (32, 1)))
    assert not read.any()
    assert (stored == want).all()


def taps(s, size, addressing, normalised, linear):
    """The indices along one axis that a sampler reads, each with its weight. -1 and `size` are the border."""
    s = {"REPEAT": s - np.floor(s), "MIRRORED_REPEAT": abs(s - 2 * np.rint(s / 2))}.get(addressing, s)
    u = s * (size if normalised else 1) - 0.5 * linear
    whole = np.floor(u)
    reach = 1 if addressing == "CLAMP" else 0
    pairs = [(whole, 1 - (u - whole)), (whole + 1, u - whole)] if linear else [(whole, 1 + 0 * u)]
    return [
        ((i % size if addressing == "REPEAT" else i.clip(-reach, size - 1 + reach)).astype(int), w) for i, w in pairs
    ]


def sample(texels, at, is_array, *sampler):
    """`texels` is indexed by x, y and z, and has a border of one texel."""
    sizes = [it - 2 for it in texels.shape[:-1]]
    axes = [taps(at[:, k], size, *sampler) for k, size in enumerate(sizes)]
    if is_array:
        axes[-1] = [(np.rint(at[:, len(sizes) - 1]).clip(0, sizes[-1] - 1).astype(int), np.ones(len(at)))]
    corners = [tuple(zip(*corner, strict=True)) for corner in itertools.product(*axes)]
    return sum(texels[tuple(i + 1 for i in where)] * np.prod(weights, 0)[:, None] for where, weights in corners)


IMAGES = {"image1d_t": (5,), "image1d_array_t": (5, 3), "image2d_t": (5, 3), "image2d_array_t": (5, 3, 2)}
IMAGES["image3d_t"] = (5, 3, 4)
MODES = [("NONE", False), ("NONE", True), ("REPEAT", True), ("MIRRORED_REPEAT", True)]
MODES += itertools.product(["CLAMP", "CLAMP_TO_EDGE"], [False, True])


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(("addressing", "normalised"), MODES)
@pytest.mark.parametrize("name", IMAGES)
def test_samplers(name, addressing, normalised, linear):
    rng, shape, is_array = np.random.default_rng(2), IMAGES[name], "array" in name
    order, kind = ("RG", "FLOAT") if normalised else ("BGRA", "UNORM_INT8")
    pixels = rng.integers(0, 256, (np.prod(shape), len(order))).astype(STORAGE[kind])
    texels = np.full([it + 2 for it in shape] + [4], colours(order, kind, pixels[:1] * 0)[0])
    texels[(slice(1, -1),) * len(shape)] = colours(order, kind, pixels).reshape(*shape, 4, order="F")
    at = np.zeros((500, 4), np.float32)
    spread = (
        rng.integers(0, 64, (500, len(shape))) if addressing == "NONE" else rng.integers(-150, 150, (500, len(shape)))
    )
    at[:, : len(shape)] = spread / 64 * (1 if normalised else shape)
    if "CLAMP" in addressing:
        at[:2, 0] = 1e20, -1e20
    coordinate = "at[i]." + ["x", "xy", "xyzw"][len(shape) - 1]
    whole = coordinate if normalised or linear else f"convert_int{['', 2, 4][len(shape) - 1]}_sat_rtn({coordinate})"
    source = f"""
    constant sampler_t fixed = CLK_ADDRESS_{addressing} | CLK_FILTER_{"LINEAR" if linear else "NEAREST"}
        | CLK_NORMALIZED_COORDS_{str(normalised).upper()};
    kernel void k(read_only {name} image, sampler_t passed, global float4 *at, global float4 *out) {{
        int i = get_global_id(0);
        out[i] = read_imagef(image, passed, {coordinate});
        out[500 + i] = read_imagef(image, fixed, {whole});
    }}"""
    filtering = cl.filter_mode.LINEAR if linear else cl.filter_mode.NEAREST
    sampler = cl.Sampler(context(), normalised, getattr(cl.addressing_mode, addressing), filtering)
    out = np.zeros((2, 500, 4), np.float32)
    launch(build(source), (500,), make_image(order, kind, pixels, shape, is_array), sampler, at, out)
    for got, where in zip(out, [at, at if whole == coordinate else np.floor(at)], strict=True):
        want = sample(texels, where.astype(float), is_array, addressing, normalised, linear)
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", IMAGES)
def test_queries_and_writes_out_of_range(name):
    shape, is_array = IMAGES[name], "array" in name
    image = make_image("R", "SIGNED_INT32", np.zeros(shape[::-1], np.int32), shape, is_array)
    queries = ["width", "height", "depth"][: len(shape) - is_array] + ["array_size"] * is_array
    queries += ["channel_order", "channel_data_type"]
    source = f"""
    kernel void k(write_only {name} image, global int *answers) {{
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0) - 2;
        write_imagei(image, at.{["x", "xy", "xyzw"][len(shape) - 1]}, (int4)(at.x + 10 * at.y + 100 * at.z + 220));
        {" ".join(f"answers[{k}] = get_image_{it}(image);" for k, it in enumerate(queries))}
    }}"""
    answers = np.zeros(len(queries), np.int32)
    launch(build(source), tuple(it + 4 for it in shape), image, answers)
    stored, *_ = cl.enqueue_map_image(queue(), image, cl.map_flags.READ, (0,) * len(shape), shape, shape[::-1], "i4")
    assert answers.tolist() == [*shape, cl.channel_order.R, cl.channel_type.SIGNED_INT32]
    assert_same(stored.T, sum((i + 2) * 10**k for k, i in enumerate(np.indices(shape))) - 2, "pixels")
