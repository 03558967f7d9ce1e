"""Scenarios as stand-alone C programs, which need no module."""
