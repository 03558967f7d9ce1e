"""Compiles TLA+ to C++, and runs the program.

docs/how-it-works/architecture.md has the subset of TLA+ that it takes.
"""
