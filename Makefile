PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint install

demo: install
	$(BIN)/seqrl train configs/cartpole.yaml --out runs/demo
	$(BIN)/seqrl eval runs/demo
	$(BIN)/seqrl plot runs/demo

test: .venv/installed-checks
	$(BIN)/python -m pytest -q -n 2 --dist loadscope

lint: .venv/installed-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	$(BIN)/python -m compileall -q seqrl_cli
	$(BIN)/python -c "open('$@', 'w')"

.venv/installed-checks: .venv/installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[test,lint]"
	$(BIN)/python -c "open('$@', 'w')"
