PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup quickstart test lint

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@echo "Installing TensorFlow and the other requirements into .venv; this takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --requirement requirements.txt --editable .
	touch $@

quickstart: setup
	$(BIN)/python -m tf_dialog.quickstart

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadgroup

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
