PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

LOWEST := .venv/lowest

.PHONY: demo test test-lowest libraries lint lock

demo: $(READY)
	$(BIN)/webmend demo

# SUITE=all adds the slow tests.
test: $(READY) $(if $(filter all,$(SUITE)),libraries)
	$(BIN)/pytest -n auto --dist worksteal $(if $(filter all,$(SUITE)),,-m "not slow") $(ARGS)

# This runs the add-on's tests on the oldest version that pyproject.toml allows of each dependency.
# It leaves out the two long tables of redesigns, which repeat the same calls,
# and adds the tests of values, since older libraries read some dates and amounts wrongly.
test-lowest: $(LOWEST)/ready
	$(LOWEST)/bin/pytest -n auto --dist worksteal tests/adopt tests/test_versions.py \
		tests/extract/test_world.py -k 'not names_what_broke and not shows_the_line' $(ARGS)

$(LOWEST)/ready: $(BIN)/uv pyproject.toml
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --compile-bytecode \
		--resolution lowest-direct -e '.[openai,celery]' 'pytest>=9' 'pytest-xdist>=3.6'
	touch $@

# Some slow tests serve apps that are built from these.
libraries: $(READY)
	-npm install --silent --no-save --ignore-scripts --prefix .venv react@18.3.1 react-dom@18.3.1 vue@3.5.13 axe-core@4.10.3

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--no-header --no-annotate pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): $(BIN)/uv pyproject.toml requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q src
	touch $@
