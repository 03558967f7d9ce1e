"""Judges a patch in C, by what a kernel does with it and without it."""
