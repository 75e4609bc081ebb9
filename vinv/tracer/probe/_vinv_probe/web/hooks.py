"""Patch other people's functions without changing what they do.

A name that this version of the library lacks is skipped, and an observer's errors are dropped.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def replace(owner: Any, name: str, make_wrapper: Callable[[Function], Function]) -> None:
    original = getattr(owner, name, None)
    if original is not None:
        setattr(owner, name, functools.wraps(original)(make_wrapper(original)))


def before(owner: Any, name: str, observe: Function) -> None:
    """Call `observe` with the function's arguments ahead of each call."""

    def make_wrapper(original: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            quietly(observe, *args, **kwargs)
            return original(*args, **kwargs)

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            quietly(observe, *args, **kwargs)
            return await original(*args, **kwargs)

        return async_wrapper if inspect.iscoroutinefunction(original) else wrapper

    replace(owner, name, make_wrapper)


def after(owner: Any, name: str, observe: Function) -> None:
    """Call `observe` with the result and the function's arguments after each call that returns."""

    def make_wrapper(original: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            quietly(observe, result, *args, **kwargs)
            return result

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            result = await original(*args, **kwargs)
            quietly(observe, result, *args, **kwargs)
            return result

        return async_wrapper if inspect.iscoroutinefunction(original) else wrapper

    replace(owner, name, make_wrapper)


def quietly(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """The function's result, or None if it raised."""
    try:
        return function(*args, **kwargs)
    except Exception:
        return None
