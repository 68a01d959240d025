BIN := .venv/bin
PYTHON_VERSION := 3.15
# The commands to try, in order. Override with: make run PYTHON=/path/to/python
PYTHON ?= python$(PYTHON_VERSION) python3
CHECK_VERSION := import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")
FOUND_PYTHON = $(shell for command in $(PYTHON); do \
	"$$command" -c '$(CHECK_VERSION)' 2>/dev/null && echo "$$command" && break; done)
MISSING_PYTHON := Gentle Rain needs Python $(PYTHON_VERSION) (tried: $(PYTHON)). Install it from \
	https://www.python.org/downloads/ or with `uv python install $(PYTHON_VERSION)`, and run make again
CHECK_VENV := import importlib.util, sys; importlib.util.find_spec("ensurepip") or sys.exit( \
	"This Python lacks the package python3-venv. On Debian or Ubuntu, run " \
	"`sudo apt install python%d.%d-venv`, and then make again." % sys.version_info[:2])
# .venv is rebuilt unless its pip runs, reports this directory and PYTHON_VERSION, and finished
# its last install.
PIP_VERSION := $(shell $(BIN)/pip --version 2>/dev/null)
VENV_IS_VALID := $(and $(findstring from $(CURDIR)/.venv/,$(PIP_VERSION)), \
	$(findstring (python $(PYTHON_VERSION)),$(PIP_VERSION)),$(if $(wildcard .venv/.unfinished),,yes))

.PHONY: demo run test lint format bench soak pictures messages environment

demo: .venv/.demo
	$(BIN)/gentle-rain demo $(ARGS)

run: .venv/.metrics
	$(BIN)/gentle-rain run

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: .venv/.dev
	$(BIN)/python -m bench.pictures
	$(BIN)/python -m bench.pond_pace
	$(BIN)/python -m bench.interfaces
	$(BIN)/python -m bench.guide
	$(BIN)/python -m bench.review
	$(BIN)/python -m bench.turns
	$(BIN)/python -m bench.load
	$(BIN)/python -m bench.evening
	$(BIN)/python -m bench.uplink
	$(BIN)/python -m bench.rush
	$(BIN)/python -m bench.overload
	$(BIN)/python -m bench.mornings
	$(BIN)/python -m bench.privacy

soak: .venv/.dev
	$(BIN)/python -m bench.soak $(ARGS)

pictures: .venv/.pictures
	$(BIN)/python docs/redraw.py
	$(BIN)/python docs/screenshot.py

messages: .venv/.dev
	$(BIN)/python -m bot.locales.template

environment:
	@$(or $(FOUND_PYTHON),$(error $(MISSING_PYTHON))) -c '$(CHECK_VENV)'
	$(FOUND_PYTHON) -m venv --clear .venv

# One stamp per extra, so each habit installs only what it needs.
.venv/.demo .venv/.metrics .venv/.pictures .venv/.dev: .venv/.%: pyproject.toml constraints.txt $(if $(VENV_IS_VALID),,environment)
	@touch .venv/.unfinished
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@mv .venv/.unfinished $@
