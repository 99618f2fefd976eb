PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: benchmark test lint gate baseline

benchmark: $(VENV)/has-package  ## a real comparison, with its report
	$(BIN)/pytest benchmarks/test_comparison.py -q -n auto --dist=worksteal --vlse-html

test: $(VENV)/has-test
	$(BIN)/pytest -n auto --dist=worksteal

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gate: $(VENV)/has-package  ## the project's own GP against its committed baseline
	$(BIN)/pytest benchmarks/test_gp.py -q --vlse-baseline=benchmarks/baseline.json

baseline: $(VENV)/has-package  ## accept a change to the GP
	$(BIN)/pytest benchmarks/test_gp.py -q --vlse-save=benchmarks/baseline.json --vlse-prune

$(VENV)/has-package: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# An optional group of pyproject.toml: test, lint, models or peers.
$(VENV)/has-%: $(VENV)/has-package
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
