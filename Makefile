# The first interpreter that is 3.14 or later. If pyenv lacks the release in .python-version, its
# shims fail here, so the later candidates name a release or run outside this directory.
PRINT_PATH := -c 'import sys; sys.version_info >= (3, 14) or sys.exit(1); print(sys.executable)'
FIND_PYTHON := python3 $(PRINT_PATH) || python3.14 $(PRINT_PATH) \
  || PYENV_VERSION=3.15 python3.15 $(PRINT_PATH) || { cd / && python3 $(PRINT_PATH); }
PYTHON ?= $(or $(shell { $(FIND_PYTHON); } 2> /dev/null),$(error qroute needs Python 3.14 or later; \
  install it, or give its path as PYTHON=))
VENV ?= .venv
BIN := $(VENV)/bin
GENERATOR := .generator/bin/openapi-python-client

.PHONY: demo setup test test-bounds lint bench up down

demo: $(VENV)/.has-qroute
	$(BIN)/qroute train examples/eight-nodes.csv --goal 7 --method sampling --steps 5000
	$(BIN)/qroute solve examples/eight-nodes.csv --start 0 --goal 7 --method sampling --steps 5000

setup: $(VENV)/.has-dev $(GENERATOR) $(if $(shell command -v npm),node_modules)

test: setup
	$(BIN)/pytest -n 2 --dist worksteal

# The property and randomized tests, with numba's bounds checks on. Its cache ignores that setting,
# so this run has an empty one.
test-bounds: $(VENV)/.has-dev
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$$cache" $(BIN)/pytest --ignore tests/web \
	  -o python_files='test_*.py check_bounds.py' -o cache_dir="$$cache" \
	  -k 'check_bounds or hypothesis or random_maps or test_points.py or test_learning.py or test_q_learning.py or test_pipeline.py or test_matching.py or test_extreme_values.py or test_resource_limits.py'

lint: $(VENV)/.has-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx biome check --error-on-warnings
	node_modules/typescript-7/bin/tsc

# make bench DIMACS=roads.gr.gz ONLY="training queries"
bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(if $(DIMACS),--dimacs "$(DIMACS)") $(ONLY)

up: .env
	docker compose up --build --detach --wait

down:
	docker compose down

.env:
	umask 077 && for name in REDIS_PASSWORD QROUTE_TOKEN; do \
	  "$(PYTHON)" -c "import secrets; print('$$name=' + secrets.token_hex(24))" || exit; \
	done > $@

# `typescript` is the 5 that the generators of clients import. Code is checked by `typescript-7`.
node_modules: package.json
	npm install --silent --no-package-lock
	touch $@

# It needs an older typer than qroute does, so it has an environment of its own.
$(GENERATOR): Makefile | $(BIN)/python
	$(BIN)/python -m venv --without-pip .generator
	$(BIN)/python -m pip --python .generator install --quiet --no-compile openapi-python-client==0.29.1
	touch $@

$(BIN)/python:
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/.has-qroute: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.DELETE_ON_ERROR:
