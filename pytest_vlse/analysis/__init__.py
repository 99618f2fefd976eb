"""Ranks, SRR and the gate: pure functions of records."""
