"""What a program is compiled from."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    """The module defines Initial, Following, Viewed, the constraint Kept, the set Findings, and Details."""

    module: str
    # Every module that it needs, by file name.
    files: Mapping[str, str]
    # As `<-` in a configuration of TLC's.
    replaced: Mapping[str, str] = field(default_factory=dict)
    # The definitions that are read like constants.
    inputs: tuple[str, ...] = ()
    # A set of integers has members from 0 to 63, unless the program is wide or it is one of these constants.
    large_sets: tuple[str, ...] = ()
    is_wide: bool = False
