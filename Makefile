PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint completions

demo: $(VENV)/.core
	cat examples/questions.jsonl | $(BIN)/zhtk seg | $(BIN)/zhtk stop --lexicon tax \
		| $(BIN)/zhtk train --model fasttext -o demo.zhtk
	$(BIN)/zhtk predict -m demo.zhtk --text '你好，请问增值税发票丢了怎么办？'

test: $(VENV)/.dev
	$(BIN)/python -m pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check zhtk tests benchmarks
	$(BIN)/ruff format --check zhtk tests benchmarks
	$(BIN)/mypy

completions: $(VENV)/.dev
	$(BIN)/zhtk completion bash > completions/zhtk.bash
	$(BIN)/zhtk completion zsh > completions/_zhtk
	$(BIN)/zhtk completion fish > completions/zhtk.fish

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[all,dev]'
	touch $@
