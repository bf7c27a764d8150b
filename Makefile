# Every target sets up what it needs in $(VENV). All that must be installed is Python 3.11+ and Rust.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PARALLEL := --numprocesses=auto --maxprocesses=4 --dist=loadfile
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: build build-tests demo test test-minimum test-sanitized lint lint-rust format bench bench-check fuzz

$(VENV)/.ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group all
	$(BIN)/python -m pip install --quiet --only-binary :all: --group integration || echo "The tests of the extras will be skipped."
	touch $@

build: $(VENV)/.ready
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked --quiet

demo: build
	$(BIN)/python examples/tour.py
	$(BIN)/aiconv show examples/trip.json

FUZZ_CRATE := --manifest-path fuzz/Cargo.toml --no-default-features

build-tests:
	cargo test --locked --no-run
	cargo test --locked --no-run --lib $(FUZZ_CRATE)

test: build build-tests
	cargo test --locked
	cargo test --locked --lib $(FUZZ_CRATE)
	$(BIN)/pytest $(PARALLEL)

# A second environment has the extras at the minimums of pyproject.toml, and the package as `build` left it.
MINIMUM := $(VENV)/minimum
USES_AN_EXTRA := web or postgres or bouncer or password or tablespace or parquet or arrow or rows_come or cluster or progress or batch.md

$(MINIMUM)/.ready: $(VENV)/.ready .ci/minimums.py
	$(PYTHON) -m venv --clear --without-pip $(MINIMUM)
	$(BIN)/python .ci/minimums.py >$(MINIMUM)/pins.txt
	$(BIN)/python -m pip --python $(MINIMUM) install --quiet --only-binary :all: \
		--requirement $(MINIMUM)/pins.txt --group test --group peers
	touch $@

test-minimum: build $(MINIMUM)/.ready
	AICONV_NO_SKIPS=1 PYTHONPATH=$(abspath python) $(MINIMUM)/bin/pytest $(PARALLEL) --ignore=tests/integrations \
		-k "($(USES_AN_EXTRA)) and not test_browser" $(ARGS)

# A copy of the package gets a core with AddressSanitizer. Left out are the tests that cap the address space, which it
# cannot work under. It needs GCC's runtime for that, and Linux.
SANITIZED := target/sanitized
HOST = $(shell rustc --print host-tuple)

test-sanitized: build
	RUSTC_BOOTSTRAP=1 PYO3_BUILD_EXTENSION_MODULE=1 RUSTFLAGS="-Zsanitizer=address -Zexternal-clangrt -Cdebug-assertions" \
		cargo build --locked --features python --target $(HOST) --target-dir $(SANITIZED) --config profile.dev.opt-level=1
	rm -rf $(SANITIZED)/python && cp -r python $(SANITIZED)/python
	cp $(SANITIZED)/$(HOST)/debug/libai_sdk_conversation.so $(SANITIZED)/python/ai_sdk_conversation/_core.*.so
	LD_PRELOAD=$$(gcc -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
		PYTHONPATH=$(abspath $(SANITIZED)/python) $(BIN)/pytest $(PARALLEL) tests/codec \
		--ignore=tests/codec/test_hostile.py --ignore=tests/codec/test_out_of_memory.py $(ARGS)

lint-rust: $(VENV)/.ready
	cargo fmt --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --all-targets --all-features -- --deny warnings
	cargo clippy --locked --all-targets $(FUZZ_CRATE) -- --deny warnings

lint: build lint-rust
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --allowlist .ci/stub-only.txt ai_sdk_conversation._core
	PATH=$(abspath $(BIN)):$$PATH pyright --verifytypes ai_sdk_conversation --ignoreexternal

format: $(VENV)/.ready
	cargo fmt
	cargo fmt --manifest-path fuzz/Cargo.toml
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format

$(VENV)/.bench-ready: $(VENV)/.ready
	$(BIN)/python -m pip install --quiet --group bench
	touch $@

bench: build $(VENV)/.bench-ready
	$(BIN)/pytest benches $(ARGS)

bench-check: build $(VENV)/.bench-ready
	$(BIN)/python -m benches.gate $(ARGS)

# RUSTC_BOOTSTRAP lets a stable compiler use the sanitizer.
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= scanner loader assembler formats
fuzz:
	cargo fuzz --version || cargo install cargo-fuzz --locked
	for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target && \
		RUSTC_BOOTSTRAP=1 cargo fuzz run $$target fuzz/corpus/$$target fuzz/seeds -- \
			-max_total_time=$(FUZZ_SECONDS) -max_len=2048 || exit; \
	done
