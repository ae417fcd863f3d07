PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
PRINT_OPENAPI := import json; from markovface.api.application import create_app; print(json.dumps(create_app().openapi()))

.PHONY: run demo test bench lint lock

run: $(VENV)/.service ## Install and serve. Options go in ARGS, as in ARGS="--port 9000".
	$(BIN)/markovface serve $(ARGS)

demo: $(VENV)/.demo
	$(BIN)/markovface demo

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

bench: $(VENV)/.bench ## ARGS holds the data set, as in ARGS=path/to/muct.
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(VENV)/.dev node_modules/.package-lock.json ## Needs Node.js, for the console.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npx biome ci --colors=off --error-on-warnings
	$(BIN)/python -c "$(PRINT_OPENAPI)" | npx openapi-typescript --root-types --root-types-no-schema-prefix \
		--output node_modules/.cache/api.d.ts
	npx tsc

lock: ## Needs uv.
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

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
