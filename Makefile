# onnxruntime has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Kaldi's programs are a reference in tests and a peer in benchmarks.
KALDI := $(HOME)/.cache/voxkernel-peers/kaldi
export PATH := $(PATH):$(KALDI)/bin

EXTRAS := client,cluster,neural,postgres,server
LOWEST := .venv/lowest
# Quick tests that between them use the libraries for audio, models, stores, lists, reports and HTTP.
QUICK := tests/test_archive.py tests/store/test_tables.py tests/experiments/test_features.py \
	tests/experiments/test_evaluation.py tests/web/test_client.py

.PHONY: demo test test-lowest lint bench kaldi

demo: .venv/.base
	$(BIN)/voxkernel demo

test: .venv/.test
	$(BIN)/python -m pytest -n 2 --dist loadfile

# On the oldest release of each library that pyproject.toml allows.
test-lowest: .venv/.test
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install -q --python $(LOWEST) --resolution lowest-direct -e '.[$(EXTRAS)]'
	$(BIN)/uv pip install -q --python $(LOWEST) hypothesis kaldi-native-fbank pytest pytest-xdist
	NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/python -m pytest -q -n 2 --dist loadfile $(QUICK)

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
	$(BIN)/python -m pip install -q uv
	$(BIN)/uv pip install -q --python $(BIN)/python -e '.[$(EXTRAS)]' --group $*
	touch $@
