"""OpenCV's operations on UMat, against the same operations on arrays, which take its CPU path."""

import os
import tempfile

import numpy as np
import pytest

os.environ |= {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_RAISE_ERROR": "1"}
# OpenCV keeps built programs on disk. This folder is removed at exit.
CACHE = tempfile.TemporaryDirectory()
os.environ["OPENCV_OPENCL_CACHE_DIR"] = CACHE.name
import cv2

NOISE = cv2.GaussianBlur(np.random.default_rng(1).random((240, 320, 3), np.float32), (0, 0), 2)
COLOUR = cv2.normalize(NOISE, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
GREY = COLOUR[..., 0].copy()
MOVED, REAL = np.roll(GREY, (1, 2), (0, 1)), GREY.astype(np.float32) / 255
TURN = cv2.getRotationMatrix2D((160, 120), 20, 1.4)
BOX = np.ones((5, 5), np.uint8)
COLUMNS, ROWS = np.indices(GREY.shape, np.float32)[::-1] * 0.75

# The operation, its inputs, and the mean difference allowed.
OPERATIONS = {
    "blur": (lambda a: cv2.blur(a, (5, 5)), [COLOUR], 0.1),
    "GaussianBlur": (lambda a: cv2.GaussianBlur(a, (7, 7), 1.5), [GREY], 0.2),
    "medianBlur": (lambda a: cv2.medianBlur(a, 5), [GREY], 0),
    "bilateralFilter": (lambda a: cv2.bilateralFilter(a, 5, 30, 3), [GREY], 0.6),
    "filter2D": (lambda a: cv2.filter2D(a, -1, BOX / 25), [REAL], 1e-6),
    "Sobel": (lambda a: cv2.Sobel(a, cv2.CV_16S, 1, 0), [GREY], 0),
    "Scharr": (lambda a: cv2.Scharr(a, cv2.CV_32F, 0, 1), [REAL], 1e-5),
    "Laplacian": (lambda a: cv2.Laplacian(a, cv2.CV_32F, ksize=5), [REAL], 1e-4),
    "erode": (lambda a: cv2.erode(a, BOX), [GREY], 0),
    "morphologyEx": (lambda a: cv2.morphologyEx(a, cv2.MORPH_GRADIENT, BOX), [COLOUR], 0),
    "pyrDown": (cv2.pyrDown, [COLOUR], 0.1),
    "pyrUp": (cv2.pyrUp, [GREY], 0.1),
    "fastNlMeansDenoising": (lambda a: cv2.fastNlMeansDenoising(a, None, 10, 5, 11), [GREY], 0.6),
    **{
        f"cvtColor_{name}": (lambda a, name=name: cv2.cvtColor(a, getattr(cv2, f"COLOR_BGR2{name}")), [COLOUR], 0.1)
        for name in ("GRAY", "HSV", "Lab", "YCrCb", "RGBA", "YUV_I420")
    },
    "threshold": (lambda a: cv2.threshold(a, 128, 255, cv2.THRESH_BINARY)[1], [GREY], 0),
    "equalizeHist": (cv2.equalizeHist, [GREY], 0.1),
    "CLAHE": (lambda a: cv2.createCLAHE().apply(a), [GREY], 0.1),
    "LUT": (cv2.LUT, [GREY, np.arange(256, dtype=np.uint8)[None, ::-1].copy()], 0),
    "resize_linear": (lambda a: cv2.resize(a, (500, 333)), [COLOUR], 0.3),
    "resize_area": (lambda a: cv2.resize(a, (100, 77), interpolation=cv2.INTER_AREA), [REAL], 1e-5),
    "warpAffine": (lambda a: cv2.warpAffine(a, TURN, (320, 240)), [GREY], 0.3),
    "warpPerspective": (lambda a: cv2.warpPerspective(a, np.r_[TURN, [[1e-4, 0, 1]]], (320, 240)), [REAL], 2e-3),
    "flip": (lambda a: cv2.flip(a, -1), [COLOUR], 0),
    "transpose": (cv2.transpose, [REAL], 0),
    "add": (cv2.add, [GREY, MOVED], 0),
    "absdiff": (cv2.absdiff, [GREY, MOVED], 0),
    "multiply": (cv2.multiply, [REAL, REAL], 0),
    "addWeighted": (lambda a, b: cv2.addWeighted(a, 0.25, b, 0.5, 3), [GREY, MOVED], 0.01),
    "bitwise_xor": (cv2.bitwise_xor, [GREY, MOVED], 0),
    "compare": (lambda a, b: cv2.compare(a, b, cv2.CMP_GT), [GREY, MOVED], 0),
    "exp": (cv2.exp, [REAL], 1e-5),
    "pow": (lambda a: cv2.pow(a, 2.2), [REAL], 1e-5),
    "magnitude": (cv2.magnitude, [COLUMNS, ROWS], 1e-4),
    "gemm": (lambda a: cv2.gemm(a, a, 1, a, 0, flags=cv2.GEMM_2_T), [REAL[:, :240].copy()], 1e-3),
    "sum": (cv2.sumElems, [COLOUR], 0),
    "minMaxLoc": (lambda a: cv2.minMaxLoc(a)[:2], [REAL], 0),
    "countNonZero": (cv2.countNonZero, [GREY // 128], 0),
    "reduce": (lambda a: cv2.reduce(a, 1, cv2.REDUCE_SUM), [REAL], 1e-3),
    "integral": (cv2.integral, [GREY], 0),
    "dft": (lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), [REAL], 1e-3),
    "matchTemplate": (lambda a, b: cv2.matchTemplate(a, b, cv2.TM_CCORR_NORMED), [REAL, REAL[:9, :9].copy()], 1e-4),
    "cornerHarris": (lambda a: cv2.cornerHarris(a, 3, 3, 0.04), [REAL * 20], 1e-5),
    "FAST": (lambda a: sorted(it.pt for it in cv2.FastFeatureDetector_create(20).detect(a)), [GREY], 0),
    "FAST_unsuppressed": (
        lambda a: sorted(it.pt for it in cv2.FastFeatureDetector_create(40, False).detect(a)),
        [GREY],
        0,
    ),
    "goodFeaturesToTrack": (lambda a: cv2.goodFeaturesToTrack(a, 20, 0.1, 5), [GREY], 0),
    "Canny": (lambda a: cv2.Canny(a, 60, 120), [GREY], 1),
    "Farneback": (lambda a, b: cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 2, 15, 2, 5, 1.1, 0), [GREY, MOVED], 0.05),
    "DIS": (lambda a, b: cv2.DISOpticalFlow_create().calc(a, b, None), [GREY, MOVED], 0.1),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name):
    operation, inputs, allowed = OPERATIONS[name]
    got = operation(*map(cv2.UMat, inputs))
    got, want = np.array(got.get() if isinstance(got, cv2.UMat) else got, float), np.array(operation(*inputs), float)
    assert got.shape == want.shape
    assert abs(got - want).mean() <= allowed
