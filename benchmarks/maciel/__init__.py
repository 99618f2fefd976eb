"""The two studies of Maciel (2020), as benchmarks: see docs/papers.md."""
