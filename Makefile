# Each target sets up the environment that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint bench

example: .venv/installed-run
	$(BIN)/uql examples/follows.csv examples/influencers.uql

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable "$(if $(filter run,$*),.,.[$*])"
	touch $@
