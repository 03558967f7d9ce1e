# The compiled engine. It goes to the per-user cache (see src/cowcheck/engines/compiled/build.py).
FULL_PACKAGES += clang-tidy
TEST_NEEDS += engine

.PHONY: engine
engine: tools ## Compile the search and the player of scenarios; this fails on TLA+ that the compiler does not take
	$(BIN)/python ci/compile.py
