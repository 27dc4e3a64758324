"""The live page that the conductor serves under `up`."""
