"""Builds the compiled programs, without falling back on TLC."""

from cowcheck.engines.compiled import build
from cowcheck.systems.cow import programs

for program in (programs.search(), programs.player(), programs.classes()):
    build.executable(program, timeout=1800, progress=print)
