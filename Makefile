PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test libraries lint lock

demo: $(READY)
	$(BIN)/webmend demo

# SUITE=all adds the slow tests.
test: $(READY) $(if $(filter all,$(SUITE)),libraries)
	$(BIN)/pytest -n auto --dist worksteal $(if $(filter all,$(SUITE)),,-m "not slow") $(ARGS)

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
