"""darktable builds all its programs, and its export through OpenCL matches its export on the CPU."""

import re

import numpy as np

WIDTH, HEIGHT = 600, 400


def export(run, folder, name, *options):
    core = ["--core", "--configdir", folder / "config", "--cachedir", folder / "cache", *options]
    log = run("darktable-cli", "in.pfm", name, "--width", "400", *core).decode()
    header, size, _, pixels = (folder / name).read_bytes().split(b"\n", 3)
    assert (header, size.split()[0]) == (b"PF", b"400")
    return np.frombuffer(pixels, "<f4"), log


def test_export(run, tmp_path):
    y, x = np.indices((HEIGHT, WIDTH))
    picture = np.stack([x / WIDTH, y / HEIGHT, np.sin(x / 9) * np.cos(y / 7) * 0.4 + 0.5], -1)
    (tmp_path / "in.pfm").write_bytes(f"PF\n{WIDTH} {HEIGHT}\n-1.0\n".encode() + picture.astype("<f4").tobytes())
    want, _ = export(run, tmp_path, "cpu.pfm", "--disable-opencl")
    # The first run finds the device and, as it is a CPU, disables it in the eighth field of its settings.
    export(run, tmp_path, "first.pfm", "--conf", "opencl=TRUE")
    settings = tmp_path / "config/darktablerc"
    settings.write_text(re.sub(r"(cldevice_v4_\w+=(?:\S+ ){7})1", r"\g<1>0", settings.read_text()))
    got, log = export(run, tmp_path, "opencl.pfm", "--conf", "opencl=TRUE", "-d", "opencl")
    assert "FINALLY: opencl is AVAILABLE" in log, log
    assert not re.search(r"couldn't|could not (build|create|enqueue)|failed|falling back", log), log
    assert abs(got - want).mean() < 1e-3
