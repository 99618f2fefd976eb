"""What a league's results allow one to say: its headline, and the table of ratios behind it."""

import math
from collections.abc import Sequence
from functools import cached_property

from pytest_vlse.analysis.contest import TIE, Contest, Duel
from pytest_vlse.analysis.leagues import League
from pytest_vlse.errors import counted, first_few
from pytest_vlse.report.blocks import Table, listed, number
from pytest_vlse.report.names import loss_title, score_title

_MOST_NAMED = 4
_FEW_FUNCTIONS = 6


class Claims:
    """Told from the side of `focus`: by default, the user's method if there is only one."""

    def __init__(self, league: League, focus: str | None = None) -> None:
        self.league = league
        self.contest = Contest(league.losses)
        if focus not in self.contest.methods:
            focus = league.own_methods[0] if len(league.own_methods) == 1 else None
        self.focus = focus if focus in self.contest.methods else None

    @cached_property
    def is_contested(self) -> bool:
        """Whether two methods met on the league's score, and at least one gave a value."""
        standings = (field.standings.get(self.league.score, {}) for field in self.league.fields)
        return any(
            len(cell) > 1 and not all(math.isnan(standing.median) for standing in cell.values())
            for cell in standings
        )

    @property
    def subject(self) -> str:
        """The method whose ratios are shown: the focus, or else the one with the lowest loss."""
        return self.focus or self.contest.order[0]

    @cached_property
    def duels(self) -> list[Duel]:
        return self.contest.duels(self.subject, chosen_in_advance=self.focus is not None)

    @property
    def sample(self) -> str:
        """What stands behind the claims, such as "12 functions"."""
        losses = self.contest.losses
        if losses.unit == "function":
            return counted(len(losses.functions), "function")
        return counted(len(set(losses.replicate_of.tolist())), "paired replicate")

    def headline(self) -> str:
        """Names a winner only if it beats every other method; otherwise says who is tied."""
        score, losses = score_title(self.league.score), self.contest.losses
        scope = f"on {score} over {self.sample}"
        if losses.unit != "function":
            scope = f"on {score} for {losses.functions[0]} only, over {self.sample}"
        tested = [duel for duel in self.duels if not math.isnan(duel.p)]
        if not tested:
            return f"No winner {scope}: that is too little for a test."
        ahead = [duel.rival for duel in tested if duel.is_lost]
        behind = [duel.rival for duel in tested if duel.is_won]
        tied = [duel.rival for duel in tested if not (duel.is_won or duel.is_lost)]
        if len(behind) == len(self.duels):
            return f"{self.subject} is best {scope}."
        if tied and not ahead:
            verb = "are tied for first" if behind else "are tied"
            return f"No clear winner {scope}: {_names([self.subject, *tied])} {verb}."
        places = {"behind": ahead, "tied with": tied, "ahead of": behind}
        place = _clauses([f"{word} {_names(names)}" for word, names in places.items() if names])
        if winner := self.contest.winner:
            return f"{winner} is best {scope}; {self.subject} is {place}."
        return f"{self.subject} is {place}, {scope}."

    def effect(self) -> str:
        """The size of the difference from the strongest rival."""
        duel = self.duels[0]
        if math.isnan(duel.ratio):
            return f"{self.subject} shares no case with another method."
        which = ", its strongest rival" if len(self.duels) > 1 else ""
        text = (
            f"The {loss_title(self.league.score)} of {self.subject} is {ratio_text(duel.ratio)} "
            f"times that of {duel.rival}{which}"
        )
        if math.isnan(duel.p):
            return f"{text}."
        text += f" (95% interval {interval_text(duel)})."
        is_open = any(not (each.is_won or each.is_lost) for each in self.duels)
        if is_open and 1 < len(self.contest.losses.functions) < _FEW_FUNCTIONS:
            text += " So few functions can show only a large, steady difference."
        return text

    def table(self) -> Table:
        rows = [
            [
                duel.rival,
                ratio_text(duel.ratio),
                interval_text(duel),
                *map(str, (duel.wins, duel.ties, duel.losses)),
                p_text(duel.p),
            ]
            for duel in self.duels
        ]
        return Table(["rival", "ratio", "95% interval", "wins", "ties", "losses", "p"], rows)

    def key(self) -> str:
        """How to read the table."""
        return (
            f"The ratio is the geometric mean of the {loss_title(self.league.score)} of "
            f"{self.subject} over the rival's: below 1 favours {self.subject}. Wins, ties (within "
            f"{TIE:.0%}) and losses count {self.contest.losses.unit}s. {self.correction()}"
        )

    def correction(self) -> str:
        if len(self.duels) == 1:
            return "p is from a paired test."
        family = "the number of rivals" if self.focus else "all pairs of methods"
        return f"p is Holm-corrected for {family}; the intervals are not."


def ratio_text(ratio: float) -> str:
    if 0.1 <= ratio < 10:
        return f"{ratio:.2f}"
    return f"{ratio:.0f}" if 10 <= ratio < 1e5 else number(ratio, ".2g")


def interval_text(duel: Duel) -> str:
    return "-" if math.isnan(duel.low) else f"{ratio_text(duel.low)} to {ratio_text(duel.high)}"


def p_text(p: float) -> str:
    return "<0.001" if p < 1e-3 else number(p, ".3f")


def _names(names: Sequence[str]) -> str:
    return listed(names) if len(names) <= _MOST_NAMED else first_few(names, _MOST_NAMED - 1)


def _clauses(clauses: Sequence[str]) -> str:
    """Joined with a comma before the last too, since each may hold an "and" of its own."""
    *first, last = clauses or ["not compared"]
    return f"{', '.join(first)}, and {last}" if first else last
