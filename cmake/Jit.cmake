# Adds the libgccjit back end to sio_compiler if its header is here. The library itself is loaded on demand.
option(SIO_JIT "Build the libgccjit back end, if its header is found" ON)

if(SIO_JIT)
  # The header lives in GCC's own folder, which may not be that of the compiler in use.
  file(GLOB gcc_folders /usr/lib/gcc/*/*/include /usr/lib64/gcc/*/*/include)
  list(SORT gcc_folders COMPARE NATURAL ORDER DESCENDING)
  find_path(GCCJIT_INCLUDE libgccjit.h HINTS ${gcc_folders})
endif()
if(SIO_JIT AND GCCJIT_INCLUDE)
  try_library(sio_has_jit codegen/jit/library.c "libgccjit 12 or later, so without `--backend jit`"
    -idirafter${GCCJIT_INCLUDE})
endif()
if(NOT sio_has_jit)
  message(STATUS "Building without `--backend jit`")
  target_sources(sio_compiler PRIVATE codegen/jit/absent.c)
  return()
endif()

# libgccjit reads no C, so what it builds is linked against this copy of the runtime, which sio carries as bytes.
set(jit_folder ${PROJECT_BINARY_DIR}/generated/jit)
file(GLOB_RECURSE runtime_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/*.h)
list(TRANSFORM runtime_headers REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" includes ${runtime_headers})
file(GENERATE OUTPUT ${jit_folder}/inlines.c
  CONTENT "#include \"runtime/core/api.h\"\n#undef SIO_INLINE\n#define SIO_INLINE\n#undef SIO_FUSED\n#define SIO_FUSED\n${includes}")
add_library(sio_jit_runtime STATIC ${runtime_sources} ${jit_folder}/inlines.c)
target_compile_options(sio_jit_runtime PRIVATE
  -O2 -g0 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -fno-sanitize=all -fno-lto)
target_compile_definitions(sio_jit_runtime PRIVATE SIO_LOADS_LIBRARIES)
set_target_properties(sio_jit_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${jit_folder})

set(archive ${jit_folder}/libsio_jit_runtime.a)
file(GENERATE OUTPUT ${jit_folder}/archive.c CONTENT [[
__asm__(".pushsection .rodata\n.globl jit_archive, jit_archive_end\n"
        "jit_archive: .incbin \"" ARCHIVE "\"\njit_archive_end:\n.popsection");
]])
add_library(sio_jit_archive OBJECT ${jit_folder}/archive.c)
target_compile_definitions(sio_jit_archive PRIVATE ARCHIVE="${archive}")
target_compile_options(sio_jit_archive PRIVATE -fno-lto)
set_source_files_properties(${jit_folder}/archive.c PROPERTIES OBJECT_DEPENDS ${archive})
add_dependencies(sio_jit_archive sio_jit_runtime)

file(GLOB jit_sources CONFIGURE_DEPENDS codegen/jit/*.c)
list(FILTER jit_sources EXCLUDE REGEX "/absent\\.c$")
target_sources(sio_compiler PRIVATE ${jit_sources} $<TARGET_OBJECTS:sio_jit_archive>)
set_source_files_properties(${jit_sources} PROPERTIES COMPILE_OPTIONS "-idirafter${GCCJIT_INCLUDE}")
target_link_libraries(sio_compiler PUBLIC ${CMAKE_DL_LIBS})
