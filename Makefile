PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export MLFLOW_DISABLE_TELEMETRY ?= true

.PHONY: demo ui docs quick test lint bench

demo: $(VENV)/.installed
	$(BIN)/tracked-harness run examples/penguins.csv --target sex

ui: $(VENV)/.installed
	$(BIN)/tracked-harness ui

docs: $(VENV)/.installed-dev
	$(BIN)/python -m mkdocs build

quick: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n 2 --dist worksteal -m "not slow"

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.recovery
	$(BIN)/python -m benchmarks.leaks
	$(BIN)/python -m benchmarks.many_tables
	$(BIN)/python -m benchmarks.quality
	$(BIN)/python -m benchmarks.quality.honesty
	$(BIN)/python -m benchmarks.calibration
	$(BIN)/python -m benchmarks.calibration.terms
	$(BIN)/python -m benchmarks.calibration.windows
	$(BIN)/python -m benchmarks.calibration.noise

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
