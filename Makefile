# Every target sets up what it needs in $(VENV). All that must be installed is Python 3.11+ and Rust.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: build demo test lint format

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group all
	touch $@

build: $(VENV)/.ready
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked --quiet

demo: build
	$(BIN)/python examples/tour.py
	$(BIN)/aiconv show examples/trip.json

test: build
	cargo test --locked
	$(BIN)/pytest

lint: build
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest ai_sdk_conversation._core

format: $(VENV)/.ready
	cargo fmt
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format
