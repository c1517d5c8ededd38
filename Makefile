PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# Only wordllama's two model files are read, and its code never runs. So one of its wheels serves
# every machine, including those that would otherwise need a compiler for it.
INSTALL_EMBEDDINGS = $(INSTALL) wordllama --no-deps --upgrade --only-binary :all: \
	--platform manylinux2014_x86_64 --python-version 3.13 \
	--target "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')"

.PHONY: run test lint

run: $(VENV)/.installed
	@$(BIN)/backscroll

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m bot.reference --check

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Backscroll needs Python 3.11 or later. Try: make PYTHON=python3.14" >&2; exit 1; }
	@$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV) ..." >&2
	@$(INSTALL_EMBEDDINGS) >&2
	@$(INSTALL) -e . >&2
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV), with the development tools ..." >&2
	@$(INSTALL_EMBEDDINGS) >&2
	@$(INSTALL) -e '.[dev]' >&2
	@touch $@ $(VENV)/.installed
