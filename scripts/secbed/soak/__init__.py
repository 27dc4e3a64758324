"""`secbed soak`: a scenario under random faults, and a verdict on what survived."""
