BIN := .venv/bin
# Agents started from here must not take their own `make` for a part of this one.
RUN := env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS
TEST_PROGRAMS := vim less bash fish openssl ssh:openssh-client sshd:openssh-server \
	direnv git-lfs git-crypt gpg gpg-agent pinentry-curses gh
ifeq ($(shell uname),Linux)
TEST_PROGRAMS += busybox unshare:util-linux Xvfb:xvfb xclip
endif
SH_FILES = .setup.sh $$(find thurbox tests -name '*.sh')
# Names or paths of the shells that `make test-shells` puts in the place of sh.
SHELLS := bash busybox
# The tmux for `make test-new-tmux`. With none, micromamba installs the newest in conda-forge.
NEW_TMUX :=

.PHONY: run demo test lint test-thorough test-shells test-new-tmux test-faults test-real test-boxes test-install bench bench-pods soak screenshots programs test-programs

run: programs .venv/has-app
	@$(RUN) $(BIN)/thurbox

demo: programs .venv/has-app
	@$(RUN) $(BIN)/thurbox --demo

test: test-programs .venv/has-dev
	$(BIN)/pytest -q -n 4 -m "not thorough" $(ARGS)

test-thorough: test-programs .venv/has-dev
	$(BIN)/pytest -q -n 4 -m thorough $(ARGS)

lint: .venv/has-dev
	@./.setup.sh programs shellcheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict thurbox
	$(BIN)/lint-imports
	shellcheck .ci/run
	shellcheck --shell=sh $(SH_FILES)
	$(BIN)/python -m tests.shells.command_builtin thurbox $(SH_FILES)

test-shells: test-programs .venv/has-dev
	for shell in $(SHELLS); do tests/shells/run.sh $$shell $(ARGS) || exit; done

test-new-tmux: test-programs .venv/has-dev
	tests/pane/with_new_tmux.sh "$(NEW_TMUX)" $(BIN)/pytest -q -n 4 --on-new-tmux $(ARGS)

test-faults: test-programs .venv/has-dev
	FAULT_EXAMPLES=100 $(BIN)/pytest -q --timeout 0 tests/core/test_faults.py tests/core/test_sleep_faults.py tests/review/test_against_git.py

test-real: test-programs .venv/has-dev
	@./.setup.sh programs npm ip:iproute2
	tests/real/run.sh $(ARGS)

test-boxes: test-programs .venv/has-dev
	tests/boxes/run.sh $(ARGS)

test-install: test-programs .venv/has-dev
	@./.setup.sh python dev,install
	$(BIN)/pytest -q --timeout 900 tests/install $(ARGS)

soak: test-programs .venv/has-dev
	$(BIN)/python -m tests.benchmarks.soak $(ARGS)

bench: test-programs .venv/has-dev
	@./.setup.sh programs npm
	$(BIN)/python -m tests.benchmarks $(ARGS)

bench-pods: test-programs .venv/has-dev
	tests/boxes/run.sh bench

screenshots: programs .venv/has-dev
	$(BIN)/python -m tests.support.screenshots

programs:
	@./.setup.sh programs tmux git

test-programs:
	@./.setup.sh programs tmux git $(TEST_PROGRAMS)

.venv/has-app: pyproject.toml
	@./.setup.sh python
	@touch $@

.venv/has-dev: pyproject.toml
	@./.setup.sh python dev
	@touch $@ .venv/has-app
