PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: run demo test bench lint lock

run: $(VENV)/.service ## Install and serve. Options go in ARGS, as in ARGS="--port 9000".
	$(BIN)/markovface serve $(ARGS)

demo: $(VENV)/.demo
	$(BIN)/markovface demo

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

bench: $(VENV)/.bench ## ARGS holds the data set, as in ARGS=path/to/muct.
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lock: ## Needs uv.
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.service: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing markovface into $(VENV) ..."
	$(INSTALL) --editable ".[research]"
	@touch $@

$(VENV)/.demo $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing markovface[$*] into $(VENV) ..."
	$(INSTALL) --editable ".[$*,research]"
	@touch $@ $(VENV)/.service
