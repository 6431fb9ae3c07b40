"""Checks the table of parameter effects against real daemons. See docs/effects.md."""
