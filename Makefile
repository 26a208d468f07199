# `make demo` and `make test` set up all they need in .venv. docs/contributing.md has the rest.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FLAVOURS ?= gcc clang serial neon avx512 windows
SKLEARN_VERSIONS ?= 1.6 1.7 1.8 1.9
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

BUILD_INPUTS := pyproject.toml setup.py $(wildcard csrc/*.h csrc/*/*.[ch] src/*/_core/*.p[xy][dxi])
C_FILES := $(wildcard csrc/*.h csrc/*/*.[ch] tests/*/*.[ch])
NATIVE := $(MAKE) --silent --jobs $(JOBS) --file tests/native/Makefile

.PHONY: demo test lint pytest native portability packaging ecosystem workflows compare stress fuzz format clean
.NOTPARALLEL:

demo: $(VENV)/built
	$(BIN)/python examples/quickstart.py

test: lint pytest native

lint: $(VENV)/built-with-tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" cython-lint src
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

pytest: $(VENV)/built-with-tools
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal

native:
	$(NATIVE) FLAVOUR=sanitize

portability:
	for flavour in $(FLAVOURS); do $(NATIVE) FLAVOUR=$$flavour || exit; done

packaging:
	tests/install/check.sh $(or $(PYTHONS),$(PYTHON))

ecosystem:
	tests/ecosystem/check.sh $(PYTHON) $(SKLEARN_VERSIONS)

workflows: | $(BIN)/python
	actionlint
	$(BIN)/pip install --quiet --disable-pip-version-check "cibuildwheel==4.4.*"
	for platform in linux macos windows; do \
	    $(BIN)/cibuildwheel --platform $$platform --print-build-identifiers || exit; done

compare: $(VENV)/built-with-tools
	$(BIN)/python -m benchmarks.compare $(BASE)/src src

stress: $(VENV)/built-with-tools
	PYTHONPATH=tests $(BIN)/python -m stress

fuzz: $(VENV)/built-with-tools
	tests/formats/fuzz.sh $(BIN)/python $(or $(SECONDS_TO_FUZZ),60)

format: $(VENV)/built-with-tools
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)

clean:
	rm -rf $(VENV) build dist src/*.egg-info src/widemargin/_core/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/built-with-tools: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@ $(VENV)/built
