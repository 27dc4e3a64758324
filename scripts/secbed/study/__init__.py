"""Figures read from runs: papers' claims and benchmarks."""
