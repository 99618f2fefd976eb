"""Records, and the files that hold them: journals and baselines."""
