# What `cmake --install` puts in place, and the packages that `cpack` makes of it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gpuj2k)
install(TARGETS gpuj2k gpuj2k_static EXPORT gpuj2k-targets)
install(DIRECTORY include/gpuj2k TYPE INCLUDE)
install(EXPORT gpuj2k-targets NAMESPACE gpuj2k:: DESTINATION ${package_folder})

configure_package_config_file(cmake/gpuj2k-config.cmake.in gpuj2k-config.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(gpuj2k-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gpuj2k-config.cmake
  ${PROJECT_BINARY_DIR}/gpuj2k-config-version.cmake DESTINATION ${package_folder})

# The paths are relative to the file itself, so that an unpacked archive works wherever it lies.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(private_libraries "-pthread -lm")
if(GPUJ2K_KERNELS STREQUAL "cuda")
  set(private_libraries
    "-L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lstdc++ -ldl -lrt ${private_libraries}")
endif()
configure_file(cmake/gpuj2k.pc.in gpuj2k.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpuj2k.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Not in the libraries' own folder, where it would shadow the system's. `gpuj2k exec` looks here.
if(TARGET gpuj2k_openjp2)
  install(TARGETS gpuj2k_openjp2 LIBRARY DESTINATION lib/gpuj2k)
endif()

install(FILES CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)
if(GPUJ2K_CLI)
  install(TARGETS gpuj2k_command)
  install(FILES cli/gpuj2k.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES cli/completion/gpuj2k.bash RENAME gpuj2k
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES cli/completion/gpuj2k.zsh RENAME _gpuj2k
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The gpuj2k authors")
  set(CPACK_PACKAGE_DESCRIPTION
    "The gpuj2k command, libgpuj2k with its headers, and a stand-in for libopenjp2.
All run on the CPU where there is no GPU.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Written here, since a generated one would offer this package to all that need libopenjp2.
  file(CONFIGURE OUTPUT debian/shlibs
    CONTENT "libgpuj2k @PROJECT_VERSION_MAJOR@ gpuj2k (= @PROJECT_VERSION@)\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/shlibs)
  include(CPack)
endif()
