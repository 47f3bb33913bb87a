"""The library in place of a loader, and what a loader of cl_khr_icd 2.0 asks of it."""

import ctypes
import re
import shutil
from pathlib import Path

import pytest
from conftest import HERE, LIBRARY, SQUARES, on_davit, run

NO_DRIVERS = {"OCL_ICD_VENDORS": "/dev/null"}
ICD2_TAG = int.from_bytes(b"OPENCL31")


def symbols(library):
    lines = run("nm", "--dynamic", "--defined-only", "--without-symbol-versions", library).stdout.splitlines()
    return {line.split()[2] for line in lines if line.split()[1] != "A"}


def loaders_symbols():
    return symbols(run("cc", "-print-file-name=libOpenCL.so.1").stdout.strip())


@pytest.fixture(scope="module")
def linked(compile_c):
    return compile_c(HERE / "no_loader.c", "OpenCL")


@pytest.fixture
def in_place():
    Path("libOpenCL.so.1").symlink_to(LIBRARY)
    return NO_DRIVERS | {"LD_LIBRARY_PATH": Path.cwd(), "LD_BIND_NOW": 1}


def test_it_exports_all_that_the_loader_does_and_nothing_but_opencl_and_what_gdb_needs():
    ours = symbols(LIBRARY)
    assert "clGetPlatformIDs" in loaders_symbols() <= ours
    others = {name for name in ours if not re.match("cl[A-Z]", name)}
    assert others == {"__jit_debug_descriptor", "__jit_debug_register_code", "davit_report"}


def test_none_of_its_own_calls_can_be_bound_to_a_loader():
    assert not re.findall(r" cl[A-Z]\w+", run("readelf", "--relocs", "--wide", LIBRARY).stdout)


def test_it_works_behind_a_loader_whose_symbols_come_first(linked):
    assert on_davit(linked).stdout == SQUARES


@pytest.mark.parametrize("first_call", ["device", "context"])
def test_a_program_linked_against_the_loader_takes_it_instead(linked, in_place, first_call):
    assert "OPENCL_3.0" in run("readelf", "--version-info", linked).stdout
    done = run(linked, first_call, env=in_place)
    assert done.stdout == SQUARES
    if "LLD" in run("readelf", "--string-dump=.comment", LIBRARY).stdout:
        assert done.stderr == ""
    else:
        assert all("no version information" in line for line in done.stderr.splitlines())


def test_programs_that_open_the_loader_take_it_instead(squares, in_place):
    assert run(squares, env=in_place).stdout == SQUARES
    listing = run("clinfo", env=in_place).stdout
    assert "Davit on " in listing and "error -" not in listing


def test_a_program_links_it_directly():
    run("cc", HERE / "no_loader.c", "-o", "direct", f"-L{LIBRARY.parent}", "-ldavit", f"-Wl,-rpath,{LIBRARY.parent}")
    assert "libOpenCL" not in run("ldd", "direct").stdout
    assert run("./direct", env=NO_DRIVERS).stdout == SQUARES


def test_a_loader_of_version_2_gets_every_function_and_its_word_in_every_handle():
    pointer, word = ctypes.c_void_p, ctypes.c_size_t
    # A copy, which no other test of this process has opened.
    driver = ctypes.CDLL(shutil.copy(LIBRARY, "./driver.so"))
    driver.clGetExtensionFunctionAddress.restype = pointer

    def extension(name, *types):
        return ctypes.CFUNCTYPE(*types)(driver.clGetExtensionFunctionAddress(name))

    def words(address, count):
        return list((word * count).from_address(address))

    platform, device = pointer(), pointer()
    assert extension(b"clIcdGetPlatformIDsKHR", ctypes.c_int)(1, ctypes.byref(platform), None) == 0
    find = extension(b"clIcdGetFunctionAddressForPlatformKHR", pointer, pointer, ctypes.c_char_p)
    set_data = extension(b"clIcdSetPlatformDispatchDataKHR", ctypes.c_int, pointer, word)

    table = words(platform.value, 1)[0]
    # The slots of clGetPlatformIDs and clUnloadCompiler.
    assert [index for index, slot in enumerate(words(table, 149)) if slot == ICD2_TAG] == [0, 31]
    for name in loaders_symbols():
        assert find(platform, name.encode()) == ctypes.cast(driver[name], pointer).value, name
    assert find(platform, b"clNothing") is None and find(8, b"clFinish") is None
    assert set_data(8, 1) == -32

    assert set_data(platform, 0x1111) == 0
    assert driver.clGetDeviceIDs(platform, ctypes.c_uint64(1), 1, ctypes.byref(device), None) == 0
    driver.clCreateContext.restype = pointer
    # Enough that the driver needs room for more handles.
    handles = [driver.clCreateContext(None, 1, ctypes.byref(device), None, None, None) for _ in range(200)]
    handles += [platform.value, device.value]
    assert all(words(handle, 2) == [table, 0x1111] for handle in handles)
    assert set_data(platform, 0x2222) == 0
    assert all(words(handle, 2) == [table, 0x2222] for handle in handles)
