"""Cited answers: gather evidence, have an agent make claims, and strike the unsupported."""
