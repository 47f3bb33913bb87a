"""CLBlast's own test programs, which compare each routine in each precision with a BLAS for the CPU."""

import re
import subprocess
from pathlib import Path

import pytest

# These tests of half precision are wrong. The first fails every case on Intel's runtime too. The others add two halves
# as integers to make each batch's alpha, which gives a NaN.
WRONG_TESTS = {"iHAMAX", "HAXPYBATCHED", "HGEMMBATCHED"}


@pytest.mark.parametrize("program", sorted(it.name for it in Path("/usr/bin").glob("clblast_test_*")))
def test_program(program):
    done = subprocess.run(program, capture_output=True, text=True, check=False)
    failures = re.findall(r"tests for the \S*?'(\w+)'.*?(\d+) test\(s\) failed", done.stdout, re.DOTALL)
    failed = {routine for routine, count in failures if int(count)}
    assert failures and failed <= WRONG_TESTS, failed
    assert done.returncode == bool(failed), done.stdout[-2000:] + done.stderr
