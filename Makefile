# Each target sets up .venv first, if it has to.
PYTHON ?= python$(shell cat .python-version)
DATA ?= data
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The experiments take minutes, and are run by `make figures` and `make smallest` instead.
# They run one to a core, so BLAS gets one thread each.
TEST_NOTEBOOKS := OMP_NUM_THREADS=1 TQDM_DISABLE=1 PYTHONWARNINGS="ignore:IProgress not found" $(BIN)/python tests/run_notebooks.py nbs --skip-folder-re experiments
QUARTO ?= $(if $(shell command -v quarto),quarto,micromamba run -p $(CURDIR)/.tools quarto)

.PHONY: figures test test-learnt export lint sync dev smallest outputs results speed docs phone hooks

figures: .venv/.installed
	$(BIN)/stel reproduce

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal
	$(TEST_NOTEBOOKS)

test-learnt: .venv/.installed-dev
	$(BIN)/pip install -q -e '.[learnt]'
	$(BIN)/pytest -q -m learnt

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

# Delete first, or a renamed notebook would leave its old module behind.
export: .venv/.installed-dev
	find stel_nbs -name '*.py' -delete
	$(BIN)/nbdev-export

sync: export
	git diff --exit-code --stat -- stel_nbs
	test -z "$$(git ls-files --others --exclude-standard stel_nbs)"

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: .venv/.installed-dev
	$(BIN)/ruff format .
	$(MAKE) export lint test

smallest: .venv/.installed
	$(BIN)/stel reproduce --profile smallest

outputs: export
	$(TEST_NOTEBOOKS) --save
	$(BIN)/nbdev-clean

results: .venv/.installed-dev
	$(BIN)/pip install -q -e '.[learnt,peers]'
	$(BIN)/stel reproduce --profile paper --data $(DATA)
	$(BIN)/python -c 'from stel_nbs.book.results import publish; publish("output/paper")'
	$(BIN)/python -c 'from stel_nbs.book.front import front_picture; front_picture().savefig("nbs/results/front.png", dpi=110)'
	$(BIN)/python -c 'from stel_nbs.book.front import commands_picture; commands_picture().savefig("nbs/results/commands.png", dpi=100)'
	$(BIN)/python -c 'from stel_nbs.book.screenshots import map_picture; map_picture().save("nbs/results/map.jpg", quality=88)'

speed: .venv/.installed-dev
	$(BIN)/pip install -q -e '.[peers,learnt]'
	rm -rf output/speed.csv output/release-0.1 && mkdir -p output/release-0.1
	git archive 25f00fd | tar -x -C output/release-0.1
	$(BIN)/stel bench --data $(DATA) --earlier output/release-0.1 --out output/speed.csv
	cp output/speed.csv nbs/results/speed.csv
	$(BIN)/python -c 'from stel_nbs.book.results import write_pages; write_pages()'

docs: .venv/.installed-dev $(if $(filter micromamba,$(QUARTO)),.tools)
	rm -rf nbs/reference
	$(BIN)/quartodoc build >/dev/null
	$(QUARTO) render --quiet
	$(BIN)/python -c 'from stel_nbs.book.links import check_links; check_links("_book")'
	@echo "Open _book/index.html. For search, serve it: $(PYTHON) -m http.server -d _book"

phone: docs
	$(BIN)/python -c 'from stel_nbs.book.phone import check_phone; check_phone("_book")'

.tools:
	@command -v micromamba >/dev/null || { echo "Install Quarto (https://quarto.org/docs/get-started) or micromamba, and run this again."; exit 1; }
	micromamba create -q -y -p $(CURDIR)/.tools -c conda-forge quarto=1.9

hooks: .venv/.installed-dev
	$(BIN)/pre-commit install
