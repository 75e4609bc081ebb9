"""From a first sighting to a short case that fails in a reset world."""
