# Each target sets up .venv first, so Python 3.11 or later is all that a machine needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
REAL_VENV ?= $(VENV)/real
SEEKDB_VENV ?= $(VENV)/seekdb
# An editable install compiles nothing, and a Python that keeps no bytecode would at every start.
COMPILE := $(BIN)/python -m compileall -q memaudit
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-integration test-real test-seekdb semantic lint docs clean

demo: $(VENV)/.product
	$(BIN)/memaudit demo

test: $(VENV)/.tools
	$(BIN)/pytest -n auto -m 'not integration' $(ARGS)

# The tests that start a database server, a browser or a cluster, or load a model.
test-integration: $(VENV)/.tools
	$(BIN)/pytest -n auto -m integration $(ARGS)

# Compares memaudit with the real libraries. .ci/check-real-libraries supplies all that it needs.
test-real: $(REAL_VENV)/.libraries $(REAL_VENV)/.programs
	REAL_PROGRAMS=$(abspath $(REAL_VENV))/programs $(REAL_VENV)/bin/pytest tests/real_libraries $(ARGS)

# Opt-in, Linux only: the evidence suite on OceanBase's embedded seekdb, cut off from the network.
test-seekdb: $(SEEKDB_VENV)/.seekdb
	MEMAUDIT_TEST_SEEKDB=1 sh tests/evidence/offline.sh $(SEEKDB_VENV)/bin/pytest tests/evidence/test_conformance.py $(ARGS)

# Opt-in, since it brings PyTorch. Without it, `make test-integration` skips the tests that need a model.
semantic: $(VENV)/.tools
	$(BIN)/pip install --quiet --editable '.[semantic]'

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.product
	$(BIN)/python docs/write_reference.py

clean:
	rm -rf $(VENV)

$(BIN)/pip $(REAL_VENV)/bin/pip $(SEEKDB_VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memaudit needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@:/bin/pip=)

$(VENV)/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(COMPILE)
	@touch $@

$(VENV)/.tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[postgres,mysql,redis,mongodb,lancedb,dask,pdf,test,lint]'
	$(COMPILE)
	@touch $@ $(VENV)/.product

$(REAL_VENV)/.libraries: pyproject.toml tests/real_libraries/requirements.txt | $(REAL_VENV)/bin/pip
	$(REAL_VENV)/bin/pip install --quiet --editable '.[postgres,redis,mongodb,lancedb,test]' --requirement tests/real_libraries/requirements.txt
	@touch $@

# Only Hermes's memory tool is run, which needs none of the agent's many pinned packages.
$(REAL_VENV)/.programs: | $(REAL_VENV)/bin/pip
	$(REAL_VENV)/bin/pip install --quiet --no-deps --target $(REAL_VENV)/programs/hermes hermes-agent==0.19.0
	for version in 1.8.4 2.9.0 3.1.10; do \
		$(REAL_VENV)/bin/pip install --quiet --no-deps --target $(REAL_VENV)/programs/agno$${version%%.*} agno==$$version || exit; \
	done
	npm install --silent --ignore-scripts --no-audit --prefix $(REAL_VENV)/programs @modelcontextprotocol/server-memory@2026.8.31
	@touch $@

$(SEEKDB_VENV)/.seekdb: pyproject.toml | $(SEEKDB_VENV)/bin/pip
	$(SEEKDB_VENV)/bin/pip install --quiet --editable '.[mysql,test]' pylibseekdb==1.4.0.post1
	@touch $@
