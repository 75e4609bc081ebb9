"""Introspection, lifetimes and errors."""

from __future__ import annotations

import dataclasses
import enum
import gc
import inspect
import os
import pickle
import sys
import traceback
import warnings
import weakref


@dataclasses.dataclass
class Point:
    x: int
    y: int = 0

    def moved(self, by: int = 1, *more: int, __private: str = "", **named: object) -> Point:
        """Its docstring."""
        return Point(self.x + by, self.y)


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Finalised:
    def __init__(self, name):
        self.name = name

    def __del__(self, write=os.write):
        write(2, self.describe(self.name, Colour).encode())

    def describe(self, name, kind):
        return f"finalised {name}\n"


class Watchful(type):
    def __hash__(cls):
        print("hashed the class")
        return 1

    def __eq__(cls, other):
        print("compared the class")
        return cls is other


class Nosy(metaclass=Watchful):
    def __getattribute__(self, name):
        print("asked for", name)
        return super().__getattribute__(name)

    def __repr__(self):
        print("repr")
        return "Nosy"

    def __len__(self):
        print("len")
        return 0

    def __bool__(self):
        print("bool")
        return False

    def __eq__(self, other):
        print("eq")
        return False


class NosyError(Exception):
    def __str__(self):
        print("str")
        return "nosy"


def divide(a, b):
    return a / b


def same(value):
    return value


def fail(error, value):
    raise error(value)


def only_a_docstring():
    """Nothing else."""


def show_locals(first=1):
    second = first + 1
    return locals(), show_locals.__code__.co_varnames, sys._getframe().f_lineno


def show_signatures():
    source = inspect.getsourcelines(Point.moved)
    docs = Point.moved.__doc__, only_a_docstring.__doc__, same.__doc__, only_a_docstring()
    return inspect.signature(Point.moved), source, docs, Point(1).moved(), list(Colour)


def show_pickling():
    return pickle.loads(pickle.dumps((same, Point(1, 2))))[0] is same


def show_traceback():
    try:
        return same(divide(same(1), same(0)) == 2)
    except ZeroDivisionError:
        return traceback.format_exc()


def show_failed_comparison():
    for attempt in (lambda: 1 < same("a") <= 3, lambda: {"a": 1}["b"], lambda: None.get("a")):
        try:
            attempt()
        except Exception:
            print(traceback.format_exc())


def deprecated():
    warnings.warn("old", DeprecationWarning, stacklevel=2)
    return sys._getframe(1).f_code.co_name


def show_warning_location():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        caller = deprecated()
    return caller, caught[0].lineno


def show_no_code_of_ours_runs():
    nosy = same(Nosy())
    same([nosy])
    for error in (ValueError, NosyError):
        try:
            fail(error, nosy)
        except error:
            print("caught")
    return (nosy == 1) or (nosy and 1) is nosy


def show_lifetimes():
    same(Finalised("at once"))
    print("after", file=sys.stderr)
    kind = type("Temporary", (), {})
    same(kind())
    alive = weakref.ref(kind)
    del kind
    gc.collect()
    return alive()


def show_deep_nesting():
    import nested

    return nested.deepest()


def show_syntax_error():
    try:
        import broken  # noqa: F401
    except SyntaxError:
        return traceback.format_exc()
