# Each target does its own set-up. A part adds its targets, packages and test steps in ci/PART.mk.
BIN := .venv/bin
COWCHECK := $(BIN)/cowcheck
TEST_PACKAGES := git rsync shellcheck iproute2 default-jdk-headless
FULL_PACKAGES := chromium
TEST_NEEDS :=
FULL_NEEDS :=
DEEP_NEEDS :=

.DEFAULT_GOAL := check
include $(wildcard ci/*.mk)

.PHONY: check quick test test-full lint deep bench scale export tools test-tools full-tools bench-tools help
check: tools ## See Copy-on-Pin's two predecessors fail and relaxed Copy-on-Pin hold
	$(COWCHECK) check precop; [ $$? -eq 1 ]
	$(COWCHECK) check nocop; [ $$? -eq 1 ]
	$(COWCHECK) check relcop

quick: tools ## Run the linters and the cheapest tests (two minutes)
	$(BIN)/python ci/test.py run quick lint

test: test-tools ## Try every part: TLC, Z3, Coq and one real kernel (twenty minutes)
	$(BIN)/python ci/test.py run test $(TEST_NEEDS) lint

test-full: full-tools ## Run the rest of what CI runs
	$(BIN)/python ci/test.py run full $(FULL_NEEDS)

lint: $(COWCHECK) ## Run the linters and the type checker
	ci/install.sh shellcheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	shellcheck .ci/run ci/*.sh kernel/*.sh

deep: full-tools ## Run the searches and tests that are too slow for CI (hours)
	$(BIN)/python ci/test.py run deep $(TEST_NEEDS) $(FULL_NEEDS) $(DEEP_NEEDS)

BENCH := $(filter-out harness scale,$(basename $(notdir $(wildcard bench/*.py))))
bench: bench-tools ## Measure the speed goals; BENCH=NAME picks one file of bench/
	set -e; for name in $(BENCH); do echo "== $$name"; $(BIN)/python bench/$$name.py; done

scale: tools ## Record states, time and memory as the bounds grow
	$(BIN)/python bench/scale.py

export: $(COWCHECK) ## Write all that comes from the catalogue and from the table of operations again
	$(BIN)/python ci/tables.py

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 14

tools: $(COWCHECK)
	@command -v java >/dev/null || ci/install.sh default-jre-headless
	@command -v c++ >/dev/null || ci/install.sh g++
	@# As an install would: where Python may not keep bytecode itself, every command would compile it again.
	@$(BIN)/python -m compileall -q src smt

test-tools: tools
	ci/install.sh $(TEST_PACKAGES)

full-tools: test-tools
	ci/install.sh $(FULL_PACKAGES)

# Linux's cow.c, which is the unit of review's speed, uses liburing.
bench-tools: test-tools review-tools
	ci/install.sh liburing-dev

$(COWCHECK): pyproject.toml
	python3 -c 'import ensurepip' 2>/dev/null || ci/install.sh python3-venv
	python3 -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
