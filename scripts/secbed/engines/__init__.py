"""Engines start a plan's nodes and its conductor."""
