PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := requirements.lock

.PHONY: demo test lint install lock test-versions

demo: $(VENV)/.installed
	$(BIN)/vidtoolbox demo

test: lint
	$(BIN)/pytest -n 2

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@if command -v tsc >/dev/null; then tsc -p vidtoolbox/report/script; else echo "No tsc: the pages' script is not checked."; fi

install: $(VENV)/.installed

# The quick tests on the lowest versions that pyproject.toml declares, and on the newest that it allows.
test-versions: test-on-lowest-direct test-on-highest

test-on-%: $(VENV)/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(VENV)-$*
	$(BIN)/uv pip install --quiet --python $(VENV)-$* --resolution $* -e ".[onnx,test]"
	$(VENV)-$*/bin/pytest -n 2 -m "not slow"

# Keeps the locked versions that still fit. `make lock UPGRADE=--upgrade` moves them all.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.10 --extra dev --no-annotate \
		--custom-compile-command "make lock" $(UPGRADE) pyproject.toml --output-file $(LOCK)

$(VENV)/.installed: pyproject.toml setup.py $(LOCK)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint $(LOCK) -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --constraint $(LOCK) -e ".[dev]"
	touch $@
