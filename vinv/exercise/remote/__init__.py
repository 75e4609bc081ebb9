"""Exercising a service that the user started, and whose data is real."""
