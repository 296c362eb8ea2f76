# Labels: `compiler` tests build no node, so they are the ones to run again with the compiler itself under sanitizers.
# `slow` tests are left out of `make test`.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Each tests/unit/*/NAME_test.c is one Check program; the files above them are shared by all of them.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC sio_compiler PkgConfig::CHECK)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME unit/${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(unit/${name} PROPERTIES LABELS compiler)
endforeach()

add_executable(read_catalog system/plan/read_catalog.c)
target_link_libraries(read_catalog PRIVATE sio_compiler)

if(TARGET sio)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(sio $<TARGET_FILE:sio>)

  function(add_programs name label)
    add_test(NAME programs/${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run_programs.py ${sio}
             --modes ${ARGN})
    set_tests_properties(programs/${name} PROPERTIES LABELS ${label})
  endfunction()
  add_programs(interp compiler interp ${CMAKE_CURRENT_SOURCE_DIR}/programs)
  add_programs(manual quick interp ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/README.md)
  # `make test` has time to compile only some of the programs with each back end.
  add_programs(cc quick cc --part 1/3)
  add_programs(cc_2 slow cc --part 2/3)
  add_programs(cc_3 slow cc --part 3/3)
  if(sio_has_jit)
    add_programs(jit quick jit --part 2/2)
  endif()
  add_programs(spread slow spread --part 1/5)
  # CI has no time to run every program on ARM, so a target of 64 bits and one of 32 each take a sample.
  add_programs(aarch64 slow aarch64 --part 1/6)
  add_programs(armv7 slow armv7 --part 3/6)
  add_programs(cortex-m slow cortex-m0,cortex-m4)

  file(GLOB system_tests CONFIGURE_DEPENDS system/*/test_*.py system/*/slow_*.py)
  foreach(script IN LISTS system_tests)
    get_filename_component(name ${script} NAME_WE)
    add_test(NAME system/${name} COMMAND ${CMAKE_COMMAND} -E env SIO=${sio} ${Python3_EXECUTABLE}
             ${CMAKE_CURRENT_SOURCE_DIR}/run_system.py ${name})
    if(name MATCHES "^slow_")
      set_tests_properties(system/${name} PROPERTIES LABELS slow)
    endif()
  endforeach()
  # Those that mostly wait go first, while CI has other work for the cores. Then come the longest.
  foreach(name watermarks brokers file_sets http idle kafka kills links live long_outage modbus mqtt pipes replan soak tls)
    set_tests_properties(system/slow_${name} PROPERTIES COST 1000)
  endforeach()
  set_tests_properties(programs/cc programs/cortex-m system/slow_arm system/slow_upgrade PROPERTIES COST 500)
  set_tests_properties(system/test_lsp PROPERTIES LABELS compiler)
endif()

# Every test runs the verifiers of the compiler's stages, and none may wait for ever.
get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT SIO_VERIFY=1 TIMEOUT 600)
