PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint

demo: .venv/installed
	tanoak-run examples/expression.mlir --entry eval --gradient e,x --args @examples/expression.json

test: lint
	pytest -q -n auto
	lit -s tests

lint: .venv/installed
	ruff check .
	ruff format --check .
	basedpyright

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@
