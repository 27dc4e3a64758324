"""From a scenario file to the plan of one trial. Everything here is a pure function."""
