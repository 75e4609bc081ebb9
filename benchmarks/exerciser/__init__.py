"""vinv and Schemathesis side by side, on real apps and on apps with planted bugs.

Both get the same seconds and seeds. Origins are counted inside the server, by the same witness.
Each run is saved as it ends, so the benchmark can be run in pieces and resumed. Linux only: after
downloading, it moves itself into a network namespace that has nothing but loopback.
"""
