"""The real fits on which gate_calibration.py measures the gate."""
