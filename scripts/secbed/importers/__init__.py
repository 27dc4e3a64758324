"""`secbed import`: a reader for each format gives a `Network`, which `convert` turns into a scenario."""
