PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# train prints a table on a terminal, but JSON in a pipe. There, report makes a table of it.
AS_TABLE := $(if $(MAKE_TERMOUT),,| $(BIN)/zhtk report --to table)

.PHONY: demo test lint parser vectors generated

demo: $(VENV)/.core
	cat examples/questions.jsonl | $(BIN)/zhtk seg | $(BIN)/zhtk stop --lexicon tax \
		| $(BIN)/zhtk train --model fasttext -o demo.zhtk $(AS_TABLE)
	$(BIN)/zhtk predict -m demo.zhtk --text '你好，请问增值税发票丢了怎么办？' | $(BIN)/zhtk show

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check zhtk tests benchmarks docs/*.py
	$(BIN)/ruff format --check zhtk tests benchmarks docs/*.py
	$(BIN)/mypy

# spaCy's Chinese models are not on PyPI. The tests that need one skip without it.
define install_spacy_model
$(BIN)/python -c 'import importlib.util as u; exit(not u.find_spec("$(1)"))' || { \
	micromamba create --quiet --yes --prefix $(VENV)/conda-$(1) --channel conda-forge --no-deps spacy-model-$(1)=3.8.0 \
	&& find $(VENV)/conda-$(1) -mindepth 1 -maxdepth 4 -name '$(1)*' -prune \
		-exec cp -R {} "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')" ';'; }
endef

parser: $(VENV)/.dev
	$(call install_spacy_model,zh_core_web_sm)

vectors: $(VENV)/.dev
	$(call install_spacy_model,zh_core_web_md)

generated: $(VENV)/.dev
	$(BIN)/python docs/reference.py > docs/commands.md
	$(BIN)/python docs/label_curve.py > docs/labels.svg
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
