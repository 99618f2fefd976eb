"""Writes the manual's reference pages from the docstrings and declarations: `make reference`."""
