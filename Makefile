PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e
# The tests start over a thousand Python processes, which would each compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench peers sample

run: .venv/has-crosscount
	$(BIN)/crosscount bench

test: .venv/has-test $(if $(shell command -v npm),.venv/has-minizinc-wasm)
	$(BIN)/python -P -m pytest -n 2 --dist worksteal --ignore tests/benchmarks $(ARGS)

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

bench: .venv/has-test
	$(BIN)/python -P -m pytest tests/benchmarks --benchmark-only $(ARGS)

peers: .venv/has-test
	$(BIN)/python -P tests/benchmarks/peers.py $(ARGS)

# Replaces reports/sample/ only once the new benchmark has agreed.
sample: .venv/has-crosscount
	rm -rf build/sample
	$(BIN)/crosscount bench -s halves -s backtracking -s cpsat -s python-constraint -s bitmask --timeout 5 -o build/sample
	mkdir -p reports/sample
	cp build/sample/report.html build/sample/report.md build/sample/chart.svg reports/sample/

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "crosscount needs Python 3.15 or newer")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/has-crosscount: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/has-test: .venv/has-crosscount
	$(INSTALL) '.[test]'
	touch $@

# The current MiniZinc release, as WebAssembly. Its tests skip without it.
.venv/has-minizinc-wasm: tests/minizinc_wasm/package.json tests/minizinc_wasm/package-lock.json | $(BIN)/python
	mkdir -p .venv/minizinc-wasm
	cp $^ .venv/minizinc-wasm/
	npm ci --prefix .venv/minizinc-wasm --silent --ignore-scripts --no-audit --no-fund
	touch $@

.venv/has-lint: .venv/has-test
	$(INSTALL) '.[lint]'
	touch $@
