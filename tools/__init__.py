"""Measurements and maintenance. Run each from the repository's root, as `python -m tools.NAME`."""
