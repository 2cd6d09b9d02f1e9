"""What the reading of a project's source costs. It is counted, so it repeats exactly."""

# What each thing costs, in about a microsecond.
PER_PARSED_CHARACTER = 2
PER_SEARCHED_FILE = 10
SEARCHED_AT_ONCE = 500  # Characters.
PER_BINDING = 5
PER_EXPRESSION = 100
PER_READING = 10_000
