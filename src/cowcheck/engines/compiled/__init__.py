"""Compiles TLA+ to C++, and runs the program. docs/architecture.md has the subset of TLA+ that it takes."""
