"""The survey that the package ships. `make survey` runs it; see docs/survey.md."""
