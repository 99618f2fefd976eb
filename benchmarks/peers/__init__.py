"""The parts of `emulator_speed.py` and `gp_library.py`."""
