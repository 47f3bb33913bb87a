"""clpeak, from start to end."""

import re


def test_every_measurement_is_made(run):
    report = run("clpeak").decode()
    assert not re.search(r"skipped|error", report, re.IGNORECASE), report
    for name in ("float16", "half16", "double16", "int16", "enqueueReadBuffer", "Kernel launch latency"):
        assert float(re.search(rf"{name} *: ([\d.]+)", report)[1]) > 0
