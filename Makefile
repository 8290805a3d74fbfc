# Each target sets up .venv first. ARGS goes to pytest: make conformance ARGS='--stack kueue -m smoke'

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for each in python3 python3.13 python3.12 python3.11; do \
	$$each -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$each && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: conformance test test-slow proof release-pairs check format lint dev docs benchmark protobuf

conformance: .venv/requirements.installed
	$(BIN)/gpu-conformance run $(ARGS)

test: dev
	$(BIN)/pytest tests -m 'not slow' -n 2 $(ARGS)

test-slow: dev
	$(BIN)/pytest tests -m slow -n 2 --dist loadfile $(ARGS)

proof: .venv/requirements.installed
	$(BIN)/python -m proof $(ARGS)

release-pairs: .venv/requirements.installed
	$(BIN)/python -m proof.releases $(ARGS)

check: format
	$(MAKE) lint test

format: dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# REPORTS names runs to add to docs/reference/verdicts.md.
docs: dev
	$(BIN)/python -m docs_source $(REPORTS)

# ARGS may name rows and options: make benchmark ARGS='waits scale --settings my.yaml'
benchmark: .venv/requirements.installed
	$(BIN)/python -m benchmarks $(ARGS)

protobuf: dev
	$(BIN)/python -m grpc_tools.protoc -Isrc --python_out=src --pyi_out=src src/gpu_conformance/fakenode/kubelet_api.proto

dev: .venv/requirements-dev.installed

# pip, and not python: a venv that failed half-way, as on Debian without python3-venv, has only the latter.
$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed; name it with PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/%.installed: %.txt requirements.txt pyproject.toml | $(BIN)/pip
	$(INSTALL) -r $<
	@touch $@
