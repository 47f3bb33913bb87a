"""Each way in which a PyOpenCL program fetches a result must raise after a launch that failed."""

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
kernel = cl.Program(context, "kernel void k(global int *out, global int *in) { *out = *in; }").build().k
host = np.zeros(4, np.int32)
out = pyopencl.array.to_device(queue, host)
image = cl.create_image(context, 0, cl.ImageFormat(cl.channel_order.R, cl.channel_type.SIGNED_INT32), (2, 2))


def copy_and_finish():
    # The event of a copy waits in its destructor, which can raise nothing.
    cl.enqueue_copy(queue, host, out.data, is_blocking=False)
    queue.finish()


for fetch in [
    queue.finish,
    out.get,
    out.map_to_host,
    copy_and_finish,
    lambda: cl.enqueue_copy(queue, host, out.data),
    lambda: cl.enqueue_copy(queue, host, out.data, buffer_origin=(0,), host_origin=(0,), region=(16,)),
    lambda: cl.enqueue_copy(queue, host, image, origin=(0, 0), region=(2, 2)),
]:
    kernel(queue, (1,), None, out.data, None)
    with pytest.raises(cl.Error):
        fetch()
    fetch()
print("ok")
