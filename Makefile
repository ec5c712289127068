PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: all test lint bench

# The main job: generate every operator in specs/, then run one of them on the CPU model.
all: $(READY)
	$(BIN)/ascendgen gen
	$(BIN)/ascendgen verify specs/reduce_var.yaml

test: $(READY)
	$(BIN)/pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/generation.py

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
