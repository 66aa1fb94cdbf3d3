PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

# An environment of another Python than the one asked for is made afresh.
WHICH := -c 'import sys; print(sys.base_prefix, sys.version)'
ifneq ($(origin PYTHON),file)
ifneq ($(wildcard $(VENV)/pyvenv.cfg),)
ifneq ($(shell $(PYTHON) $(WHICH)),$(shell $(BIN)/python $(WHICH)))
CLEAR := --clear
.PHONY: $(VENV)/.installed
endif
endif
endif

.PHONY: demo install test test-all test-oldest test-spark lint docs reference bench peers

demo: install
	$(BIN)/python run.py

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(CLEAR) $(VENV)
	$(INSTALL) --no-compile -e '.[dev]'
	@# On all cores, which pip would not do. Some packages hold files that are not meant to compile.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 $(VENV)/lib src || true
	touch $@

test: install
	$(PYTEST) -m 'not slow'

test-all: install
	$(PYTEST)

# PySpark stays out of the environment, so that the other targets skip its test. It needs Java 17.
SPARK ?= $(VENV)/spark

$(SPARK)/.installed: $(VENV)/.installed
	$(INSTALL) --upgrade --target $(SPARK) pyspark
	touch $@

test-spark: $(SPARK)/.installed
	CANET_REQUIRE_SPARK=1 PYTHONPATH=$(abspath $(SPARK)) $(BIN)/python -m pytest tests/serving/test_spark.py

# Each `>=` in pyproject.toml becomes `==`, in an environment of its own.
OLDEST ?= .venv-oldest

$(OLDEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	sed -n '/^dependencies/,/^\[project.scripts/p' pyproject.toml \
		| grep -oE '"[a-z0-9-]+>=[0-9.]+' | sed 's/"//; s/>=/==/' | sort -u > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--prefer-binary -c $(OLDEST)/bounds.txt -e '.[dev]'
	touch $@

test-oldest: $(OLDEST)/.installed
	$(subst $(BIN),$(OLDEST)/bin,$(PYTEST)) -m 'not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning fails, and so does a broken link. Open docs/_build/index.html.
docs: install
	rm -rf docs/_build
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . docs/_build

# The two pages that are written from conf/ and from the docstrings.
reference: install
	$(BIN)/python docs/tools/keys_page.py
	$(BIN)/python docs/tools/api_page.py

bench: install
	$(BIN)/python benchmarks/timing.py
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/scale.py

peers: install
	$(INSTALL) -e '.[peers]'
	$(BIN)/python benchmarks/broad.py
