"""clFFT's client, which has kernels generated for a size and checks the transform of a constant."""

import pytest


@pytest.mark.parametrize("precision", [[], ["--double"]], ids=["single", "double"])
@pytest.mark.parametrize("size", ["-x 1024", "-x 2160", "-x 131072", "-x 128 -y 60", "-x 16 -y 27 -z 25"])
def test_transform(size, precision, run):
    assert b"PASS" in run("clFFT-client", "--cpu", "--outPlace", *size.split(), *precision)
