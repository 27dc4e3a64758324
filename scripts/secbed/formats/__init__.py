"""The files that people write, as typed objects."""
