"""ffmpeg's OpenCL filters against its CPU filters."""

import numpy as np
import pytest

WIDTH, HEIGHT = 320, 240
SHARPEN = "0 -1 0 -1 5 -1 0 -1 0"
# The OpenCL filter, the CPU filter, and the mean difference allowed, where the two round differently by design.
FILTERS = {
    "transpose": ("transpose_opencl=dir=clock", "transpose=dir=clock", 0),
    "erosion": ("erosion_opencl", "erosion", 0),
    "dilation": ("dilation_opencl", "dilation", 0),
    "avgblur": ("avgblur_opencl=sizeX=2", "avgblur=sizeX=2", 1),
    "boxblur": ("boxblur_opencl=2:1", "boxblur=2:1", 1),
    "convolution": (f"convolution_opencl={SHARPEN}", f"convolution={SHARPEN}", 0.1),
    "sobel": ("sobel_opencl", "sobel", 1),
    "prewitt": ("prewitt_opencl", "prewitt", 1),
    "roberts": ("roberts_opencl", "roberts", 1),
    "unsharp": ("unsharp_opencl", "unsharp", 1),
    "nlmeans": ("nlmeans_opencl=s=10:p=3:r=5", "nlmeans=s=10:p=3:r=5", 1),
    "overlay": ("split[a][b];[a][b]overlay_opencl=40:20", "split[a][b];[a][b]overlay=40:20", 0),
}


def luma(run, graph):
    source = ["-f", "lavfi", "-i", f"testsrc2=size={WIDTH}x{HEIGHT}", "-frames:v", "3"]
    device = ["-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    frames = run("ffmpeg", *device, *source, "-vf", f"format=yuv420p,{graph},extractplanes=y", "-f", "rawvideo", "-")
    return np.frombuffer(frames, np.uint8).astype(int)


@pytest.mark.parametrize("name", FILTERS)
def test_filter(name, run):
    opencl, cpu, allowed = FILTERS[name]
    got, want = luma(run, f"hwupload,{opencl},hwdownload,format=yuv420p"), luma(run, cpu)
    assert len(got) == len(want) >= 3 * WIDTH * HEIGHT
    assert abs(got - want).mean() <= allowed
