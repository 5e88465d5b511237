PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

# Trains FMGAN on the built-in demo data, then prints its figures and a few lists.
run: $(VENV)/installed
	$(BIN)/python -m launch.main --config=configs/fmgan.py:demo
	$(BIN)/python -m launch.recommend --workdir="$$(ls -dt runs/fmgan-demo-* | head -n 1)" --users=1,2,3 --top_n=5

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses=4 --dist=loadgroup $(TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 13) else "Python 3.13 or later is needed: try make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed
