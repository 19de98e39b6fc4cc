PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# One process more than there are cores, as many tests wait for a server or a timeout.
TEST_PROCESSES ?= 3
PYTEST := $(BIN)/pytest --numprocesses=$(TEST_PROCESSES) --dist=loadfile --no-loadscope-reorder \
	--durations=15
# The tests start hundreds of processes, and each would otherwise compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-docs test-browser test-cluster test-soak lint lock schema

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: install
	test -f demo/study.yaml || $(BIN)/bemsweep init demo --example classroom > /dev/null
	$(BIN)/bemsweep run demo/study.yaml
	@echo "To put bemsweep on your PATH first: source $(BIN)/activate"

test: install
	$(PYTEST) -m 'not slow'

# All the rest but the soak tests. The next three targets are parts of it.
test-slow: install
	$(PYTEST) -m 'slow and not timed and not soak'
	$(PYTEST) -m timed --numprocesses=0

test-docs test-browser test-cluster: test-%: install
	$(PYTEST) -m 'not soak' tests/$*

test-soak: install
	$(PYTEST) -m soak

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: install
	$(BIN)/python docs/generate.py

# Pins what is installed. torch's build, as in "+cpu", and its CUDA libraries are left to the machine.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed -E 's/\+.*//; /^(cuda-|nvidia-|triton=)/d' \
		> requirements.lock
