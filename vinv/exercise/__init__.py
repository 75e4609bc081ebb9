"""Sends requests to a service and judges what happened."""
