"""vinv has no public Python API: every module here is internal."""

__version__ = "0.1.0"
