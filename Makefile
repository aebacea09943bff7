SMALL_MODEL := HuggingFaceTB/SmolLM2-135M-Instruct
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-slow lint setup
.NOTPARALLEL:

demo: setup
	exec .venv/bin/viveka demo

test: setup
	bash .ci/tests

test-slow: setup
	bash .ci/install-vllm
	bash .ci/install-frameworks
	bash .ci/install-llama
	bash .ci/gpu-transformers
	bash .ci/tests slow

lint: setup
	.venv/bin/ruff format --check .
	.venv/bin/ruff check .
	.venv/bin/mypy
	PYTHONPATH=.venv/typecheck .venv/bin/lint-imports --no-cache

setup:
	bash setup.sh model.name=$(SMALL_MODEL)
