"""darktable builds all its programs, and its exports through OpenCL match those on the CPU."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

WIDTH, HEIGHT = 600, 400
Y, X = np.indices((HEIGHT, WIDTH))
PICTURE = np.stack([X / WIDTH, Y / HEIGHT, np.sin(X / 9) * np.cos(Y / 7) * 0.4 + 0.5], -1)


def floating_point():
    return f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode() + PICTURE.astype("<f4").tobytes()


def raw():
    """The picture behind a Bayer filter, as a DNG file, which darktable demosaics, calibrates and tone-maps."""
    pixels = (PICTURE[Y, X, Y % 2 + X % 2] * 30000).astype("<u2").tobytes()
    byte, text, short, long, ratio = (1, "B", 1), (2, "B", 1), (3, "H", 1), (4, "I", 1), (10, "i", 2)
    from_xyz = [part for it in (32, -15, -5, -10, 19, 0, 1, -2, 11) for part in (it, 10)]
    tags = [(254, long, [0]), (256, long, [WIDTH]), (257, long, [HEIGHT]), (258, short, [16]), (259, short, [1])]
    tags += [(262, short, [32803]), (271, text, b"Test\0"), (272, text, b"Ramp\0"), (273, long, [8])]
    tags += [(277, short, [1]), (278, long, [HEIGHT]), (279, long, [len(pixels)]), (33421, short, [2, 2])]
    tags += [(33422, byte, [0, 1, 1, 2]), (50706, byte, [1, 4, 0, 0]), (50708, text, b"Test Ramp\0")]
    tags += [(50721, ratio, from_xyz), (50728, (5, "I", 2), [1] * 6), (50778, short, [21])]
    data, entries = pixels, b""
    for tag, (kind, code, parts), values in tags:
        packed = struct.pack(f"<{len(values)}{code}", *values)
        if len(packed) > 4:
            data, packed = data + packed.ljust(128, b"\0"), struct.pack("<I", 8 + len(data))
        entries += struct.pack("<HHI4s", tag, kind, len(values) // parts, packed)
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(("name", "contents"), [("in.pfm", floating_point), ("in.dng", raw)], ids=["pfm", "dng"])
def test_export(name, contents, run, tmp_path):
    folders = ["--configdir", tmp_path / "config", "--cachedir", tmp_path / "cache", "--conf", "opencl=TRUE"]

    def export(result, *options):
        log = run("darktable-cli", name, result, "--width", "400", "--core", *folders, *options).decode()
        header, size, _, pixels = (tmp_path / result).read_bytes().split(b"\n", 3)
        assert (header, size.split()[0]) == (b"PF", b"400")
        return np.frombuffer(pixels, "<f4"), log

    (tmp_path / name).write_bytes(contents())
    # The first run finds the device and, as it is a CPU, disables it in the eighth field of its settings.
    run("darktable-cltest", *folders)
    settings = tmp_path / "config/darktablerc"
    settings.write_text(re.sub(r"(cldevice_v4_\w+=(?:\S+ ){7})1", r"\g<1>0", settings.read_text()))
    programs = re.findall(r"^\w+\.cl", Path("/usr/share/darktable/kernels/programs.conf").read_text(), re.MULTILINE)
    assert "FINALLY: opencl is AVAILABLE" in run("darktable-cltest", *folders).decode()
    assert len(list(tmp_path.glob("cache/cached*/*.cl.bin"))) == len(programs)

    got, log = export("opencl.pfm", "-d", "opencl")
    assert not re.search(r"couldn't|could not (build|create|enqueue)|failed|falling back", log), log
    want, _ = export("cpu.pfm", "--disable-opencl")
    assert want.std() > 0.05 and abs(got - want).mean() < 1e-3
