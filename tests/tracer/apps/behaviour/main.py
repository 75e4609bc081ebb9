"""Prints what a tracer could disturb. The output must be the same with and without one."""

import importlib
import sys

import basics
import flow

print(sorted(globals()), __name__, __spec__ and __spec__.name, sys.argv[1:], sys.getprofile())
modules = [basics, flow]
if sys.version_info >= (3, 11):  # noqa: UP036
    modules.append(importlib.import_module("groups"))
for module in modules:
    print(sorted(vars(module)), type(module.__loader__).__name__, module.__doc__)
    for name, function in list(vars(module).items()):
        if name.startswith("show_"):
            print(name, function())

survivor = basics.Finalised("at shutdown")
sys.kept_to_the_end = basics.Finalised("at the very end")
basics.divide(1, 0)
