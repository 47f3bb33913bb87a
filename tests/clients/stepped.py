"""What stepped.c does, from PyOpenCL. It also takes a program binary."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
data = np.arange(10, 26, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
path = Path(sys.argv[1])
given = (context.devices, [path.read_bytes()]) if path.suffix == ".bin" else (path.read_text(),)
program = cl.Program(context, *given).build(sys.argv[3:])
cl.Kernel(program, sys.argv[2])(queue, (16,), (8,), buffer, np.int32(1))
cl.enqueue_copy(queue, data, buffer)
print("data", *data)
