# `cmake --install`, and a .deb from `cpack`. The library and the runtime are inside sio, so it needs no other file.
include(GNUInstallDirs)
install(TARGETS sio)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS)

# sio writes these itself, from its tables of commands and options.
function(install_generated kind name folder)
  set(path ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(TARGET sio POST_BUILD COMMAND sio --generate ${kind} > ${path} BYPRODUCTS ${path} VERBATIM)
  install(FILES ${path} DESTINATION ${folder})
endfunction()
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  install_generated(man sio.1 ${CMAKE_INSTALL_MANDIR}/man1)
  install_generated(bash sio ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install_generated(zsh _sio ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
  install_generated(schema catalog.schema.json ${CMAKE_INSTALL_DATADIR}/sio)
  install_generated(fish sio.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sio developers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler from stream programs to small C programs for edge and cloud")
set(CPACK_PACKAGE_DESCRIPTION "sio rewrites a functional stream program, places it on the machines of a
catalog, and builds one standalone executable for each of them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc | c-compiler, libc6-dev, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libgccjit0 (>= 12)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "graphviz, qemu-user, gcc-aarch64-linux-gnu, gcc-arm-linux-gnueabihf, gcc-arm-linux-gnueabi")
include(CPack)
