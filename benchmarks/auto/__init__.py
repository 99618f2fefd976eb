"""The cases and measurements of `auto_gp.py`."""
