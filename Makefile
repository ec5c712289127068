PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
MODEL := src/ascendgen/sim/cpp
REFERENCE := add_v2 cdist_grad reduce_var tfmod upsample_nearest3d
TORCH_NPU ?= .venv/torch-npu
STRICT := $(CXX) -std=c++17 -Wall -Wextra -Werror -fsyntax-only

.PHONY: all test test-torch lint bench

# The main job: generate every operator in specs/, then run one of them on the CPU model.
all: $(READY)
	$(BIN)/ascendgen gen
	$(BIN)/ascendgen verify specs/rms_norm.yaml

test: $(READY)
	$(BIN)/pytest -n 2

# Needs the extra `torch`, which no target downloads, and torch-npu's wheel unpacked in $(TORCH_NPU) for its headers.
test-torch: $(READY)
	TORCH_NPU=$(abspath $(TORCH_NPU)) $(BIN)/pytest tests/pytorch

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports
	ls $(MODEL)/runtime/*.cpp $(MODEL)/harness/*.cpp | xargs -P 2 -n 1 $(STRICT) -I$(MODEL)/runtime -I$(MODEL)/host
	for arch in 2201 3510; do \
		$(STRICT) -D__NPU_ARCH__=$$arch -I$(MODEL)/include -include kernel_operator.h -x c++ /dev/null || exit; \
	done
	find generated -name '*.cpp' \( -path '*/op_host/*' -o -path '*/op_graph/*' \) | \
		xargs -r -P 2 -n 1 $(STRICT) -I$(MODEL)/host -I$(MODEL)/host/op_common

bench: $(READY)
	$(BIN)/python benchmarks/generation.py
	$(BIN)/python benchmarks/cpu_model.py
	$(BIN)/python benchmarks/kernel_figures.py
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/synchronisation.py $(addprefix specs/,$(addsuffix .yaml,$(REFERENCE)))
	$(BIN)/python tests/lowering/drawn_formulas.py 100 300
	cd tests && ../$(BIN)/python -m lowering.drawn_families 1000 500

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
