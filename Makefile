PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# The tests start Python hundreds of times, so it must be free to keep bytecode.
unexport PYTHONDONTWRITEBYTECODE

MAKEFLAGS += --no-print-directory

.PHONY: demo runtime test checks test-python test-versions test-oldest test-newest test-ir test-plugin lint

demo: .venv/installed
	tanoak-run examples/expression.mlir --entry eval --gradient e,x --args @examples/expression.json

test: checks
	$(MAKE) test-python

# Most of these use one core, as does installing, so they run side by side.
checks:
	$(MAKE) --jobs --output-sync test-versions lint test-ir test-plugin

test-python: runtime
	pytest -q -n auto --dist worksteal

test-versions: test-oldest test-newest

test-oldest:
	.ci/test-versions 3.11 2.0.0

test-newest:
	.ci/test-versions 3.14 '2.6.*'

test-ir: runtime
	lit -s tests

# The plugin goes in a folder of its own, so that no other test sees it.
test-plugin: .venv/installed
	rm -rf build/plugin examples/plugin/build
	pip install --quiet --no-deps --no-build-isolation --target build/plugin ./examples/plugin
	PYTHONPATH=$(CURDIR)/build/plugin lit -s examples/plugin/tests

lint: .venv/installed
	ruff check .
	ruff format --check .
	basedpyright

# Installation compiles it too. This does so again if its source has changed since.
runtime: .venv/installed
	python -m tanoak.tools.prebuild

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[test]'
	touch $@
