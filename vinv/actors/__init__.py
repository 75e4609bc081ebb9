"""The supervision tree, and one thin shell per actor."""
