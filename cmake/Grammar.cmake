# Runs Flex and Bison, and lists what they write in grammar_outputs.
set(grammar_outputs)
