"""Seeded random edits and plays on a real cluster with jobs. See docs/effects.md."""

from .run import run_sequence

__all__ = ["run_sequence"]
