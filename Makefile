# onnxruntime has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Kaldi's programs are a reference in tests and a peer in benchmarks.
KALDI := $(HOME)/.cache/voxkernel-peers/kaldi
export PATH := $(PATH):$(KALDI)/bin

.PHONY: demo test lint bench kaldi

demo: .venv/.base
	$(BIN)/voxkernel demo

test: .venv/.test
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	-$(MAKE) --no-print-directory kaldi
	-$(MAKE) --no-print-directory .venv/.resemblyzer
	$(BIN)/python -m benchmarks

kaldi:
	command -v compute-plp-feats || micromamba create -qy -p $(KALDI) -c conda-forge 'kaldi=5.5.1172=cpu*'

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.lint: .venv/.test

.venv/.%: .venv/.base
	$(BIN)/python -m pip install -q -e '.[cluster,neural,postgres,server]' --group $*
	touch $@
