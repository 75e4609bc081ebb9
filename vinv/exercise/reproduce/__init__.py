"""A case as something that runs without vinv."""

from vinv.exercise.reproduce.shell import shell_lines

__all__ = ["shell_lines"]
