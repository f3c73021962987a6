"""What every mode is told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    family: str
    repeats: int
    time_limit: float
    peers: bool
    horizon: int
    peer: str = ""
    """Only the peers' settings with this in their name run."""
