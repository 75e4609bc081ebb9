"""The two runners of tasks: vinv's sandbox, and Harbor."""
