# Every target does its own set-up, and repeats only the steps whose inputs changed.
PYTHON ?= $(shell for p in python3 python3.11 python3.12; do \
	$$p -c "import sys; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12)))" 2>/dev/null && echo $$p && exit; done; echo python3)
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
EXTRAS := dev,atari,lm,mujoco,production,tensorboard
BUNDLE := .venv/dashboard.built
FRONTEND_SOURCES := $(shell find frontend -name node_modules -prune -o -type f ! -name '*.tsbuildinfo' -print)

.PHONY: run setup test test-all lint benchmark prerequisites

run: setup
	$(BIN)/paceline up --example $(ARGS)

setup: .venv/installed $(BUNDLE)

test: setup
	$(PYTEST) -m "not slow" $(ARGS)

test-all: test
	$(PYTEST) -m slow $(ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd frontend && npm run --silent lint && npm run --silent typecheck

benchmark: setup
	$(BIN)/python -m benchmarks $(ARGS)

prerequisites:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
		|| { echo "Paceline needs Python 3.11 or 3.12. Install one, or name it: make PYTHON=/path/to/python"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null \
		|| { echo "$(PYTHON) cannot make a virtual environment. On Debian or Ubuntu: apt install python3-venv"; exit 1; }
	@node -e 'const [a, b] = process.versions.node.split("."); process.exit(+(a * 100 + +b < 2019))' 2>/dev/null && command -v npm >/dev/null \
		|| { echo "Building the dashboard needs Node 20.19 or later, with npm: https://nodejs.org"; exit 1; }

.venv/installed: pyproject.toml constraints.txt | prerequisites
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	@touch $@

frontend/node_modules/.package-lock.json: frontend/package-lock.json | prerequisites
	cd frontend && npm ci --no-audit --no-fund

$(BUNDLE): frontend/node_modules/.package-lock.json $(FRONTEND_SOURCES) | .venv/installed
	cd frontend && npm run --silent build
	@touch $@
