"""Provokes real failures with hand-written configuration, and records what the daemons log."""
