"""The parts of `emulator_speed.py`."""
