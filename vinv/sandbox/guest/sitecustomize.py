"""Loaded by every Python in a jail. It then hands over to the next `sitecustomize` on the path."""

from _vinv_guest import main  # type: ignore[import-not-found]

main()
