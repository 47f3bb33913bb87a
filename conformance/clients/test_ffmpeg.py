"""ffmpeg's OpenCL filters against its CPU filters, or against known results where it has no such twin."""

import numpy as np
import pytest

WIDTH, HEIGHT = 320, 240
TWO = "split[a][b];[b]"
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
    "pad": ("pad_opencl=400:300:32:16:white", "pad=400:300:32:16:white", 0.5),
    "xfade": (
        TWO + "transpose_opencl=clock,transpose_opencl=clock[c];[a][c]xfade_opencl=fade:duration=0.2",
        TWO + "transpose=clock,transpose=clock[c];[a][c]xfade=fade:duration=0.2",
        1,
    ),
}
SOURCE = f"testsrc2=size={WIDTH}x{HEIGHT}"


def render(run, graph, frames=3):
    device = ["-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    pixels = run("ffmpeg", *device, "-filter_complex", graph, "-frames:v", str(frames), "-f", "rawvideo", "-")
    return np.frombuffer(pixels, np.uint8).astype(int)


def luma(run, graph):
    return render(run, f"{SOURCE},format=yuv420p,{graph},format=yuv420p,extractplanes=y")


@pytest.mark.parametrize("name", FILTERS)
def test_filter(name, run):
    opencl, cpu, allowed = FILTERS[name]
    got, want = luma(run, f"hwupload,{opencl},hwdownload"), luma(run, cpu)
    assert len(got) == len(want) >= 3 * WIDTH * HEIGHT
    assert abs(got - want).mean() <= allowed


def test_colorkey(run):
    got = render(run, f"{SOURCE},format=rgba,hwupload,colorkey_opencl=red:0.3:0.2,hwdownload,format=rgba")
    want = render(run, f"{SOURCE},format=rgba,colorkey=red:0.3:0.2")
    # The OpenCL filter's distance between colours is not divided by three under its root.
    assert (got[3::4] == 0).any() and (got[3::4] >= want[3::4] - 1).all()
    assert np.array_equal(np.delete(got, np.s_[3::4]), np.delete(want, np.s_[3::4]))


def test_remap(run):
    def graph(upload, remap):
        maps = {"x": "(X+Y)/2", "y": "H-1-Y"}
        blank = f"nullsrc=size={WIDTH}x{HEIGHT},format=gray16"
        inputs = "".join(f"{blank},geq={formula}{upload}[{name}];" for name, formula in maps.items())
        return f"{inputs}{SOURCE},format=yuv444p{upload}[in];[in][x][y]{remap},format=yuv444p"

    got = render(run, graph(",hwupload", "remap_opencl=interp=near,hwdownload"))
    assert np.array_equal(got, render(run, graph("", "remap")))


def test_programs_of_ones_own(run, tmp_path):
    (tmp_path / "own.cl").write_text("""
        #define HERE (int2)(get_global_id(0), get_global_id(1))
        kernel void ramp(write_only image2d_t to, uint frame) { write_imagef(to, HERE, (HERE.x + frame) / 255.f); }
        kernel void invert(write_only image2d_t to, uint frame, read_only image2d_t from) {
            write_imagef(to, HERE, 1 - read_imagef(from, HERE));
        }""")
    graph = "openclsrc=own.cl:ramp:size=200x8:format=gray,program_opencl=own.cl:invert,hwdownload,format=gray"
    frame, _, x = np.indices((3, 8, 200))
    assert np.array_equal(render(run, graph), (255 - x - frame).ravel())


def test_tonemap_of_greys(run):
    """A ramp in the PQ curve, clipped at the display's white, against the formulas of BT.2100 and BT.1886."""
    ramp = "nullsrc=size=512x16,format=yuv420p10,geq=64+X:512:512,format=p010"
    hdr = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc:range=tv"
    tonemap = "tonemap_opencl=clip:t=bt709:m=bt709:p=bt709:r=tv:desat=0:format=nv12"
    got = render(run, f"{ramp},{hdr},hwupload,{tonemap},hwdownload,format=nv12", 1)[:512]
    power = (np.arange(512) / 876) ** (1 / 78.84375)
    light = 100 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    assert abs(got - (16 + 219 * light.clip(0, 1) ** (1 / 2.4))).max() <= 2.5


def test_deshake_finds_no_motion_in_a_still_picture(run):
    noise = "nullsrc=size=80x60,format=gray,geq=random(1)*255,scale=320:240"
    still = f"{noise},trim=end_frame=1,loop=9:1,setpts=N/25/TB,format=yuv420p"
    got = render(run, f"{still},hwupload,deshake_opencl=adaptive_crop=0,hwdownload,format=yuv420p,extractplanes=y", 8)
    # Even with no motion, the filter samples between four pixels.
    want = render(run, f"{still},extractplanes=y", 8).reshape(8, HEIGHT, WIDTH)
    want = np.lib.stride_tricks.sliding_window_view(want, (2, 2), (1, 2)).mean((3, 4))
    assert abs(got.reshape(8, HEIGHT, WIDTH)[:, 1:, 1:] - want).mean() < 0.5
