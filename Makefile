PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORKERS ?= --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
TREE := build/tree

.PHONY: help demo test install lint format wheel lock clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-8s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.cpu ## Set up, train on a synthetic sample and serve it (ARGS="--port 9000")
	$(BIN)/moalign demo $(ARGS)

test: install ## Set up and run the tests (ARGS="tests/index -x")
	$(BIN)/python -m moalign.app.kernels
	OMP_NUM_THREADS=1 $(BIN)/pytest $(WORKERS) $(ARGS)

install: $(VENV)/.dev ## Set up the virtual environment for development

lint: install ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# Static tools cannot follow the installed package's mapping of folders, so they get its shape.
	@rm -rf $(TREE) && mkdir -p $(TREE)/moalign && cp -Rp moalign/* app model index $(TREE)/moalign
	cd $(TREE) && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache
	cd $(TREE) && $(abspath $(BIN))/lint-imports --config $(CURDIR)/pyproject.toml --no-cache

format: install ## Format the code and fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

wheel: install ## Build a wheel and a source archive in dist/
	$(BIN)/python -m build

# Pins stay as they are unless pyproject.toml rules them out. The CPU and development locks leave
# the CUDA libraries to torch, since only some of its builds need them.
COMPILE = $(BIN)/uv pip compile --quiet --no-header --no-annotate --python-version 3.11 $(ARGS) pyproject.toml
PORTABLE = --universal --fork-strategy fewest --constraints requirements/cpu.in
lock: install ## Rewrite the lock files in requirements/ (ARGS=--upgrade)
	$(COMPILE) $(PORTABLE) --extra dev -o requirements/dev.txt
	$(COMPILE) $(PORTABLE) --constraints requirements/dev.txt -o requirements/cpu.txt
	sed -E -i.bak '/^(cuda-|nvidia-|triton=)/d' requirements/dev.txt requirements/cpu.txt
	rm requirements/*.bak
	$(COMPILE) requirements/gpu.in --python-platform x86_64-manylinux_2_28 \
		--no-emit-package faiss-cpu -o requirements/gpu.txt

clean: ## Remove the virtual environment, builds and tools' caches
	rm -rf $(VENV) build dist .*_cache .hypothesis .schemathesis

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("MoAlign needs Python 3.11 or newer. Name one with: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.cpu $(VENV)/.dev: $(VENV)/.%: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --requirement $< --editable .
	@touch $@
