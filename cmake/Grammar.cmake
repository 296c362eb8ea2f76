# Runs Flex and Bison, and lists what they write in grammar_outputs.
find_package(BISON 3.6 REQUIRED)
find_package(FLEX 2.6 REQUIRED)

set(grammar_folder ${PROJECT_BINARY_DIR}/generated/grammar)
file(MAKE_DIRECTORY ${grammar_folder})
bison_target(parser grammar/parser.y ${grammar_folder}/parser.tab.c
  DEFINES_FILE ${grammar_folder}/parser.tab.h COMPILE_FLAGS "-Wall -Wno-precedence ${werror}")
flex_target(lexer grammar/lexer.l ${grammar_folder}/lexer.yy.c)
add_flex_bison_dependency(lexer parser)
set(grammar_outputs ${BISON_parser_OUTPUTS} ${FLEX_lexer_OUTPUTS})

# Bison counts errors that nobody reads, and Flex has helpers and parameters that go unused.
set_source_files_properties(${grammar_outputs} PROPERTIES COMPILE_OPTIONS "-Wno-unused;-Wno-unused-parameter")
