VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: setup quickstart test lint

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml .python-version
	@$(PYTHON) --version 2>/dev/null | grep -qF "Python $(VERSION)." || { \
	  echo "tf_dialog needs Python $(VERSION), as TensorFlow has no newer build: run 'uv python install $(VERSION)' (or use pyenv or python.org), or give PYTHON=/path/to/python$(VERSION)." >&2; exit 1; }
	@echo "Installing TensorFlow and the other requirements into .venv; this takes a minute or two."
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

quickstart: setup
	$(BIN)/python -m tf_dialog.quickstart

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadgroup

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
