"""Finding the requests that break a service."""
