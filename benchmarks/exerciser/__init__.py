"""vinv and Schemathesis side by side, on real apps and on apps with planted bugs.

Both get the same seeds, and the peer at least the wall time that vinv took. An origin is an
exception class and the innermost line of the app's code, as one witness inside the server sees it.
Each run is saved as it ends, so the benchmark can be run in pieces and resumed. Linux only: after
downloading, it moves itself into a network namespace that has nothing but loopback.
"""
