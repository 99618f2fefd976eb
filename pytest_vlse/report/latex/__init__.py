"""The report as LaTeX, for a paper."""
