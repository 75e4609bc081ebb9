"""The regression bank: cases with baselines, invariants, and cases that users write."""
