"""How much a scenario may ask for. docs/reference/scenarios.md lists these."""

FILE_BYTES = 16 * 1024 * 1024
IMPORT_BYTES = 32 * 1024 * 1024
VALUES = 2_000_000  # after aliases are expanded
NESTING = 32
NODES = 10_000
LINKS = 50_000
EVENTS = 10_000
CALLS = 100_000  # actions and link changes, counted for each node and direction that they touch
CONTACTS = 250_000
PARALLEL = 256  # imported links or contacts of one direction that are open at once
MEASURES = 200  # that a scenario defines
TERMS = 50_000  # of all their formulas, counted for each node that they range over
FIGURES = 50
CONTROLS = 12
SWITCHES = 4  # every combination of them is compiled ahead
FIELD_LENGTH = 200  # the characters that a visitor may type
VARIANTS = 1000
TRIALS = 10_000
SAMPLES = 10_000_000  # in one trial
CAPTURED_BYTES = 64 * 1024 * 1024  # likewise

# What is kept for the console in one trial, apart from its samples. docs/reference/console.md lists these.
INSPECTED_NODES = 100
PACKETS = 20_000
PACKETS_OF_A_FATE = 400  # at one node: sent, accepted or dropped
MESSAGES = 400
SIGHTS = 8  # of one message
STRIPS = 4  # of one node
STRIP_STATES = 100  # of one strip
