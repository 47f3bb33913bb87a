"""What `printf` prints and returns."""

import numpy as np
import pytest
from device import build, launch


def printed(arguments, capfd):
    result = np.full(1, 99, np.int32)
    launch(build(f"kernel void k(global int *result) {{ *result = printf({arguments}); }}"), (1,), result)
    return capfd.readouterr().out, result[0]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ('"100%% plain"', "100% plain"),
        ('"%d|%5i|%-5d|%05d|%+.3d|% d", -1, 2, 3, -4, 5, 6', "-1|    2|3    |-0004|+005| 6"),
        ('"%u %#o %#x %X %hhu %hd", -1, 8, 255, 255, 257, 65535', "4294967295 010 0xff FF 1 -1"),
        ('"%ld %lu %lx", LONG_MIN, ULONG_MAX, 1L << 40', "-9223372036854775808 18446744073709551615 10000000000"),
        ('"%f %.2e %G %g %#.0f", 1.5f, 12345.678, 1e-10, 100000.0, 2.5', "1.500000 1.23e+04 1E-10 100000 2."),
        ('"%a %.1A %f", 0.75f, 255.0, (half)0.25f', "0x1.8p-1 0X2.0P+7 0.250000"),
        ('"%f %F %5f %e", INFINITY, -INFINITY, NAN, -NAN', "inf -INF   nan nan"),
        ('"%c%3c|%s|%6s|%-4s|%.2s", 65, 66, "one", "two", "x", "three"', "A  B|one|   two|x   |th"),
        ('"%2.2v4hlf", (float4)(1, 2, 3, 4)', "1.00,2.00,3.00,4.00"),
        ('"%#v4hhx %v2hd", (uchar4)(0xFA, 0xFB, 0xFC, 0xFD), (short2)(-1, 2)', "0xfa,0xfb,0xfc,0xfd -1,2"),
        ('"%v3lg %v2hg %v2lu", (double3)(1, 2.5, 3), (half2)(0.5f, 8), (ulong2)(1, 2)', "1,2.5,3 0.5,8 1,2"),
        ('"%v16hlu", (uint16)7', ",".join("7" * 16)),
        ('"%p", (global void *)0', "0x0"),
        ('"%.0f", DBL_MAX', f"{np.finfo(float).max:.0f}"),
    ],
)
def test_conversions(arguments, text, capfd):
    assert printed(arguments, capfd) == (text, 0)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ('"%d and %d.", 1', "1 and %d."),
        ('"%n", result', "%n"),
        ('"%s", 12345', "%s"),
        ('"%v4hld", (int2)1', "%v4hld"),
        ('"%99999999999d", 1', "%99999999999d"),
        ('"50%"', "50%"),
    ],
)
def test_a_bad_conversion_is_shown_and_fails(arguments, text, capfd):
    assert printed(arguments, capfd) == (text, -1)


def test_each_work_item_prints_whole_lines(capfd):
    launch(build('kernel void k() { int i = get_global_id(0); if (i % 3) printf("%d %d\\n", i, -i); }'), (300,))
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(f"{i} {-i}" for i in range(300) if i % 3)
