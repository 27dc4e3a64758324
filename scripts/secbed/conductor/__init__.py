"""Starts the nodes of one trial, plays its timeline and gathers its samples."""
