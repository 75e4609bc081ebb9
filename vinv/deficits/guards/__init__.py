"""Shows on a probe task that nothing leaks, and that a reward cannot be forged."""
