cmake_minimum_required(VERSION 3.18)
project(sio VERSION 0.2.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g") # Assertions stay on: they guard the compiler's invariants.

option(BUILD_TESTING "Build the tests" ON)
option(SIO_WERROR "Make warnings errors" OFF)
option(SIO_SANITIZE "Build with ASan and UBSan" OFF)

if(SIO_WERROR)
  set(werror -Werror)
endif()
add_compile_options(-Wall -Wextra ${werror})
add_compile_options(-Werror=switch) # A new row of a .def table must not build until every switch handles it.

# The evaluator must round as generated code does, so no multiply-add is fused, and the x87's wide registers are unused.
add_compile_options(-ffp-contract=off)
include(CheckSymbolExists)
check_symbol_exists(__i386__ "" SIO_IS_I386)
if(SIO_IS_I386)
  add_compile_options(-msse2 -mfpmath=sse)
endif()

set(system_definitions _GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64)
add_compile_definitions(${system_definitions} SIO_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
if(SIO_SANITIZE)
  add_compile_definitions(SIO_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.c)
add_library(sio_runtime STATIC ${runtime_sources})
target_compile_definitions(sio_runtime PRIVATE SIO_LOADS_LIBRARIES)
target_link_libraries(sio_runtime PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})

include(cmake/Optional.cmake)
include(cmake/Grammar.cmake)
include(cmake/Embedded.cmake)

file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS grammar/*.c compiler/*.c codegen/*.c)
list(FILTER compiler_sources EXCLUDE REGEX "/(compiler/driver|codegen/jit)/[^/]*$")
add_library(sio_compiler STATIC ${compiler_sources} ${grammar_outputs} ${embedded_output})
target_link_libraries(sio_compiler PUBLIC sio_runtime PkgConfig::YAML PkgConfig::JANSSON)
include(cmake/Jit.cmake)

file(GLOB driver_sources CONFIGURE_DEPENDS compiler/driver/*.c)
if(driver_sources)
  add_executable(sio ${driver_sources})
  target_link_libraries(sio PRIVATE sio_compiler)
endif()
include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
