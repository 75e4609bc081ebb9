"""The requests that a fix must get right, derived from a finding before any agent sees it."""
