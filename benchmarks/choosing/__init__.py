"""Tables of several kinds for benchmarks/choice_advice.py."""
