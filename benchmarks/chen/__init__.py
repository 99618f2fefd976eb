"""The supplement to Chen, Loeppky, Sacks & Welch (2016), as benchmarks: `make chen`."""
