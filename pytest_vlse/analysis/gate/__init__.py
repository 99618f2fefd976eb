"""The gate: each method against its own baseline. See docs/gate.md."""

from pytest_vlse.analysis.gate.judging import Side, judge
from pytest_vlse.analysis.gate.verdict import Group, Verdict

__all__ = ["Group", "Side", "Verdict", "judge"]
