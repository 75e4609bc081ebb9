"""The campaign's worker, inside the project's interpreter. Standard library only, 3.10 on."""
