# sio builds without any of its optional libraries. A library is suitable if the file that uses it compiles, so no
# version or function is listed here.

# Sets `result`, and otherwise warns with the compiler's first error. Further arguments are flags.
function(try_library result source without)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  list(TRANSFORM system_definitions PREPEND -D OUTPUT_VARIABLE definitions)
  try_compile(SIO_IS_SUITABLE ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/${source}
    CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}
    COMPILE_DEFINITIONS ${definitions} -Werror=implicit-function-declaration -Werror=incompatible-pointer-types ${ARGN}
    OUTPUT_VARIABLE output)
  set(${result} ${SIO_IS_SUITABLE} PARENT_SCOPE)
  if(NOT SIO_IS_SUITABLE)
    string(REGEX MATCH "[^\n]*error: [^\n]*" reason "${output}")
    message(WARNING "Building without ${without}.\n  ${reason}")
  endif()
endfunction()

# Nodes from `--backend cc` are compiled against the libraries that are there by then, so they do not depend on this.
# Further arguments are patterns for the other files that need it.
function(use_library source name)
  try_library(is_suitable ${source} "${name}, so only `--backend cc` can use it")
  if(NOT is_suitable)
    file(GLOB others ${ARGN})
    set_source_files_properties(${source} ${others} PROPERTIES COMPILE_DEFINITIONS SIO_LACKS_LIBRARY)
  endif()
endfunction()

use_library(runtime/link/tls.c "Mbed TLS")
# A connector with a library has a folder, in which NAME_client.c calls that.
file(GLOB clients CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/connectors/*/*_client.c)
foreach(client IN LISTS clients)
  get_filename_component(folder ${client} DIRECTORY)
  get_filename_component(name ${folder} NAME)
  use_library(${client} "the library for ${name}" ${folder}/*.c)
endforeach()
