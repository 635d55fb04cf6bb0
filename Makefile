PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := requirements.lock

# Without bytecode, each process that the tests start would spend ten seconds compiling torch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-training lint install lock test-versions

demo: $(VENV)/.installed
	$(BIN)/vidtoolbox demo

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not training"

test-training: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m training

lint: $(VENV)/.installed-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2
	npm run --silent check

install: $(VENV)/.installed

# The quick tests on the lowest versions that pyproject.toml declares, and on the newest that it allows.
test-versions: test-on-lowest-direct test-on-highest

test-on-%: $(VENV)/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(VENV)-$*
	$(BIN)/uv pip install --quiet --python $(VENV)-$* --resolution $* -e ".[onnx,test]"
	$(VENV)-$*/bin/pytest -n 2 -m "not slow"

# Keeps the locked versions that still fit. `make lock UPGRADE=--upgrade` moves them all.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.14 --extra dev --no-annotate \
		--custom-compile-command "make lock" $(UPGRADE) pyproject.toml --output-file $(LOCK)

$(VENV)/.installed: pyproject.toml setup.py $(LOCK)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint $(LOCK) -e .
	touch $@

# uv unpacks torch's gigabytes several times as fast as pip does.
$(VENV)/.installed-dev: pyproject.toml setup.py $(LOCK)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint $(LOCK) uv
	$(BIN)/uv pip install --quiet --python $(VENV) --constraint $(LOCK) -e ".[dev]"
	touch $(VENV)/.installed $@

node_modules: package.json package-lock.json
	npm ci --silent
	touch $@
