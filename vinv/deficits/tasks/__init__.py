"""Task directories in Harbor's format."""
