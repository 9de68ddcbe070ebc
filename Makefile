PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# The tests start Python hundreds of times, so it must be free to keep bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-ir test-plugin test-versions lint

demo: .venv/installed
	tanoak-run examples/expression.mlir --entry eval --gradient e,x --args @examples/expression.json

test: .venv/installed
	$(MAKE) --no-print-directory -j2 lint test-ir test-plugin
	pytest -q -n auto --dist worksteal
	$(MAKE) --no-print-directory test-versions

test-versions:
	.ci/test-versions

test-ir: .venv/installed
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

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[test]'
	touch $@
