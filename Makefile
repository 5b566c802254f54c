# Each target builds the virtual environment that it needs. For another Python:
#   make test PYTHON=python3.13 VENV=.venv-3.13
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = build/demo

.PHONY: demo test lint bench bench-balance bench-cost bench-placement

demo: $(VENV)/.has-mrskew
	@rm -rf $(DEMO) && mkdir -p $(DEMO)
	env -u PYTHONUNBUFFERED $(BIN)/python examples/flights.py > $(DEMO)/flights.csv
	$(BIN)/mrskew run examples/mean_delay.py $(DEMO)/flights.csv --reducers 8 > $(DEMO)/balanced
	$(BIN)/mrskew run examples/mean_delay.py $(DEMO)/flights.csv --reducers 8 --strategy hash -q > $(DEMO)/hashed
	@sort -o $(DEMO)/hashed $(DEMO)/hashed && sort $(DEMO)/balanced | diff - $(DEMO)/hashed
	@cat $(DEMO)/hashed && echo "The balanced run and the hashed run gave the same results."

# ARGS go to pytest, for example: make test ARGS='-m "not hadoop"'
test: $(VENV)/.has-test
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# ARGS choose a part, for example: make bench ARGS='local --megabytes 40'
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-balance: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.balance $(ARGS)

bench-cost: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.cost $(ARGS)

bench-placement: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.uneven $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-mrskew: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
