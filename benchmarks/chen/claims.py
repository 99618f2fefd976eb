"""The supplement's words, such as "similar" and "inferior", as checks on records.

It puts no numbers to them, so the thresholds are this project's, and the same for every study.
A check takes one score, with a row for each case and a column for each method. It returns whether
the claim holds in every cell, and the figures behind that.
"""

from itertools import permutations, product

# A difference of medians is practical if it is over both of these.
PRACTICAL_RATIO, PRACTICAL_GAP = 1.25, 0.01
POOR = 2  # times the cell's best median
SAME_PATTERN = 0.8  # rank correlation
NOMINAL, UNDER_COVERED, FREQUENT, LITTLE_COVERAGE = 0.95, 0.85, 0.25, 0.05


def medians(scores):
    return scores.groupby("cell").median()


def _each_pair(scores, pairs, holds):
    """Judge the ratio and the gap of each pair's medians, and quote the pair that fares worst."""
    judged = [
        (not holds(row[a], row[b]), row[a] / row[b], f"{cell}: {a} {row[a]:.3f}, {b} {row[b]:.3f}")
        for (cell, row), (a, b) in product(medians(scores).iterrows(), pairs)
    ]
    exceptions = sum(fails for fails, *_ in judged)
    worst = max(judged)[2]
    return not exceptions, f"{len(judged) - exceptions} of {len(judged)} pairs; at worst {worst}"


def no_worse(scores, pairs):
    """The first of each pair is not worse than the second by a practical amount."""
    return _each_pair(scores, pairs, lambda a, b: a <= max(b * PRACTICAL_RATIO, b + PRACTICAL_GAP))


def better(scores, pairs):
    """The first of each pair has the lower median."""
    return _each_pair(scores, pairs, lambda a, b: a < b)


def alike(scores, groups):
    """No method differs by a practical amount from another of its group."""
    return no_worse(scores, [pair for group in groups for pair in permutations(group, 2)])


def best_of(scores, groups, winners, share=1.0):
    """One of `winners` has the lowest median of a group, in at least this share of the groups."""
    middle = medians(scores)
    wins = sum(middle[group].idxmin(axis=1).isin(winners).sum() for group in groups)
    contests = len(groups) * len(middle)
    return wins >= share * contests, f"best {wins} times in {contests}"


def more_often_poor(scores, methods, others):
    poor = scores.gt(POOR * medians(scores).min(axis=1), axis=0, level="cell")
    often, other = poor[methods].to_numpy().sum(), poor[others].to_numpy().sum()
    return often > other, f"{often} poor fits against {other}, of {poor[methods].size}"


def same_pattern(scores, other_scores, methods):
    ours, others = (
        medians(scores)[methods].rank(axis=1),
        medians(other_scores)[methods].rank(axis=1),
    )
    least = ours.corrwith(others, axis=1).min()
    return least >= SAME_PATTERN, f"rank correlation of the medians at least {least:.2f}"


def often_under_covers(coverage, methods):
    shares = (coverage[methods] < UNDER_COVERED).mean()
    evidence = f"{shares.min():.0%} to {shares.max():.0%} of designs are below {UNDER_COVERED:.0%}"
    return shares.min() >= FREQUENT, evidence


def _coverage_gains(coverage, pairs):
    """How much nearer to the nominal level the second of each pair is, on average."""
    miss = (coverage - NOMINAL).abs().mean()
    evidence = "; ".join(f"{a} {miss[a]:.3f}, {b} {miss[b]:.3f}" for a, b in pairs)
    return [miss[a] - miss[b] for a, b in pairs], f"mean distance from {NOMINAL}: {evidence}"


def covers_alike(coverage, pairs):
    gains, evidence = _coverage_gains(coverage, pairs)
    return max(map(abs, gains)) <= LITTLE_COVERAGE, evidence


def second_covers_better(coverage, pairs):
    gains, evidence = _coverage_gains(coverage, pairs)
    return min(gains) > 0, evidence
