"""A hunt for lost jobs: seeded random edits and plays on a real cluster. See docs/jobs.md."""

from .hunt import Tally, hunt

__all__ = ["Tally", "hunt"]
