"""Turns a scenario into a folder for each real host. It starts nothing, and never sees a key.

Read `deployment.compile_` first: `selection` says which nodes go, `compiler` what each runs, and `folder` writes it.
"""
