"""Builds the C recorder. Without a compiler the install goes on, and the Python one is used."""

from glob import glob

from setuptools import Extension, setup

recorder = Extension(
    "vinv.tracer.probe._vinv_probe._native",
    sources=sorted(glob("vinv/tracer/native/*.c")),
    depends=["vinv/tracer/native/recorder.h"],
    extra_compile_args=["-fvisibility=hidden"],
    py_limited_api=True,
    optional=True,
)

setup(ext_modules=[recorder], options={"bdist_wheel": {"py_limited_api": "cp311"}})
