# Each target installs what it needs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-all test-wheel lint kernels benchmarks java

demo: .venv/with-connect java
	$(BIN)/ddml demo --master 'local[*]' --overwrite
	$(BIN)/ddml show demo
	$(BIN)/ddml apply demo --min-probability 0.9 --dry-run | sed -n 1,20p

test: .venv/with-test java
	$(BIN)/python -m compileall -q ddml_spark
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(PYTEST_OPTIONS)

# Adds what `make test` skips without: an S3 server.
test-all: .venv/seaweedfs test

# The main job from a read-only wheel, with no home.
test-wheel: .venv/with-test java
	@PATH="$(abspath $(BIN)):$$PATH" bash .ci/wheel

lint: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests would otherwise wait for each kernel at its first use.
kernels: .venv/with-test
	$(BIN)/ddml compile

benchmarks: .venv/with-benchmarks java
	$(BIN)/ddml compile --spark
	$(BIN)/python -m benchmarks

java: | $(BIN)/python
	@sh .ci/install-java

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --constraint constraints.txt --editable '.[$*]'
	@touch $@

.venv/seaweedfs: | $(BIN)/python
	"$$(command -v micromamba || echo conda)" create --quiet --yes --prefix $(abspath $@) --channel conda-forge seaweedfs=4.18
