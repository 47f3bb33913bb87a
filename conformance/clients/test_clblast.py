"""CLBlast's own test programs, which compare each routine in each precision with a BLAS for the CPU."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("program", sorted(it.name for it in Path("/usr/bin").glob("clblast_test_*")))
def test_program(program, run):
    assert not re.search(rb"[1-9]\d* test\(s\) failed", run(program))
