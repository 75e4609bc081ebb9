"""Hands a finding to an agent, judges what it did, and applies only what was verified."""
