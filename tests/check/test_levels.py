"""The checks follow a kernel into an image's mip levels."""

import sys

import pytest
from conftest import davit_run

PROGRAM = """
import sys
import pyopencl as cl

context = cl.create_some_context(False)
description = cl.ImageDescriptor()
description.image_type, description.shape = cl.mem_object_type.IMAGE2D, (8, 4)
description.pitches, description.num_mip_levels = (0, 0), 3
layout = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
images = [cl.Image(context, 0, layout, desc=description) for _ in range(2)]
source = '''
constant sampler_t none = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
kernel void clear(write_only image2d_t to) {
    for (int level = 0; level < 3; level++)
        for (int i = 0; i < 32 >> 2 * level; i++) write_imagef(to, (int2)(i >> 2 - level, i & 3 >> level), level, (float4)0);
}
kernel void k(read_only image2d_t from, write_only image2d_t to) {
    int i = get_global_id(0);
    float unset[2];
    write_imagef(to, (int2)(i, 0), %s, read_imagef(from, none, (float2)(i / 8.0f, 0), %s));
}''' % tuple(sys.argv[1:])
program, queue = cl.Program(context, source).build("-w"), cl.CommandQueue(context)
program.clear(queue, (1,), None, images[0])
program.k(queue, (4,), None, *images).wait()
"""


@pytest.mark.parametrize(
    ("level", "detail", "finding"),
    [
        ("1", "9.0f", None),
        ("i < 2 ? 2 : 0", "(float2)0.5f, (float2)0", None),
        ("2", "0.0f", 'writes pixel (2, 0) of mip level 2 of argument 1 ("to"), whose size is 2 x 1'),
        ("i - 1", "0.0f", 'writes mip level -1 of argument 1 ("to"), which has 3'),
        ("0", "unset[i & 1]", "uses uninitialised coordinates"),
    ],
)
def test_levels_are_checked(level, detail, finding):
    done = davit_run("--check", "--", sys.executable, "-c", PROGRAM, level, detail, status=1 if finding else 0)
    assert finding in done.stderr if finding else "in kernel" not in done.stderr
