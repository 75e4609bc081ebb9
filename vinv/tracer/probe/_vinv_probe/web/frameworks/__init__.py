"""One adapter a framework: where it routes, where it handles errors, and its route table."""
