# Builds the library, the runtime's sources and what `sio new` and `sio deploy` write into sio, so it needs no file.
# Included, it adds the build step; that step runs this file again as a script.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} stdlib/*.sio runtime/*.c runtime/*.h runtime/*.def
       compiler/driver/starter/* compiler/deploy/*.sh codegen/toolchain/*.sh codegen/library/harness*)
  set(embedded_output ${PROJECT_BINARY_DIR}/generated/embedded_files.c)
  add_custom_command(
    OUTPUT ${embedded_output}
    COMMAND ${CMAKE_COMMAND} "-DPATHS=${embedded}" -DOUTPUT=${embedded_output} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${embedded} ${CMAKE_CURRENT_LIST_FILE}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
  return()
endif()

set(text "#include \"compiler/base/embedded.h\"\n\nconst EmbeddedFile embedded_files[] = {\n")
foreach(path IN LISTS PATHS)
  file(READ ${path} hex HEX)
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND text "    {\"${path}\", \"${escaped}\", ${size}},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}    {0},\n};\n")
