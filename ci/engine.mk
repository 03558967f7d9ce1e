# The compiled engine. It goes to the per-user cache (see src/cowcheck/engines/compiled/build.py).
FULL_PACKAGES += clang-tidy
TEST_NEEDS += engine

.PHONY: engine
engine: tools ## Compile the programs that come from the specs; this fails on TLA+ that the compiler does not take
	$(BIN)/python ci/compile.py
