"""Mandelbulber's examples, whose huge kernels are full of uniform branches, give the same picture on every path."""

import numpy as np
import pytest
from PIL import Image

EXAMPLES = [
    "mandelbulb001",
    "IFS_001",
    "aexion001",
    "amazing_surf 001",
    "benesi_pine_tree_001",
    "boolean001",
    "hybrid001",
    "mandelbox001",
    "menger smooth 001",
    "orbittrap001",
    "primitives001",
    "pseudo kleinian 001",
    "quaternion_001",
]
PATHS = ["DAVIT_BACKEND=plain", "DAVIT_BACKEND=cranelift", "DAVIT_ISA=avx2", "DAVIT_BACKEND="]
# The kernel for depth of field has a race of its own.
OVERRIDES = "opencl_enabled=1#opencl_platform=0#opencl_device_type=3#opencl_mode=3#DOF_enabled=0"


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_path_draws_the_same(example, run, tmp_path):
    def picture(path):
        settings = ["env", path, f"HOME={tmp_path}", "QT_QPA_PLATFORM=offscreen"]
        options = ["--nogui", "--res", "64x48", "--format", "png", "--output", "out.png", "-O", OVERRIDES]
        log = run(*settings, "mandelbulber2", *options, f"/usr/share/mandelbulber2/examples/{example}.fract")
        assert b"OpenCl - rendering - all finished" in log
        return np.asarray(Image.open(tmp_path / "out.png"))

    plain, *others = map(picture, PATHS)
    assert plain.std() > 5
    assert [int((other != plain).sum()) for other in others] == [0] * len(others)
