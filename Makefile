# Each target installs what it needs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
OLDEST_SPARK := 3.5.10

.PHONY: demo test test-all test-oldest lint benchmarks java

demo: .venv/with-connect java
	$(BIN)/ddml demo --master 'local[*]' --overwrite
	$(BIN)/ddml show demo
	$(BIN)/ddml apply demo --min-probability 0.9 --dry-run | sed -n 1,20p

test: .venv/with-test java
	$(BIN)/python -m compileall -q ddml_spark
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(PYTEST_OPTIONS)

# Adds what `make test` skips without: the oldest supported Spark, and an S3 server.
test-all: .venv/spark3 .venv/seaweedfs test

# The main job from a read-only wheel, with no home, on the lowest version of each dependency.
test-oldest: .venv/with-test java
	@PATH="$(abspath $(BIN)):$$PATH" bash .ci/oldest

lint: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/with-benchmarks java
	$(BIN)/ddml compile
	$(BIN)/python -m benchmarks

java: | $(BIN)/python
	@sh .ci/install-java

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --constraint constraints.txt --editable '.[$*]'
	@touch $@

.venv/spark3: | $(BIN)/python
	$(PIP) --target $@ pyspark==$(OLDEST_SPARK)

.venv/seaweedfs: | $(BIN)/python
	"$$(command -v micromamba || echo conda)" create --quiet --yes --prefix $(abspath $@) --channel conda-forge seaweedfs=4.18
