"""Builds the C recorder. Without a compiler the install goes on, and the Python one is used."""

import sys
from glob import glob

from setuptools import Extension, setup

# A request meets the recorder's code cold, so the less of it there is to fetch, the better.
compact = ["-O2", "-fno-plt"] if sys.platform == "linux" else ["-O2"]

recorder = Extension(
    "vinv.tracer.probe._vinv_probe._native",
    sources=sorted(glob("vinv/tracer/native/*.c")),
    depends=["vinv/tracer/native/recorder.h"],
    extra_compile_args=["-fvisibility=hidden", *compact],
    py_limited_api=True,
    optional=True,
)

setup(ext_modules=[recorder], options={"bdist_wheel": {"py_limited_api": "cp311"}})
