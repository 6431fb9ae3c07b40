"""The benchmark behind docs/speed.md. Every goal is a ratio within one run, or a bound far from the figure."""
