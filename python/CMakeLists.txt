# The Python package's compiled parts. scikit-build-core drives this, as pyproject.toml says.
if(NOT SKBUILD)
  if(GPUJ2K_TESTS) # never built, but it tells scripts/lint how these files are compiled
    add_library(gpuj2k_python_sources OBJECT EXCLUDE_FROM_ALL)
    gpuj2k_target_sources(gpuj2k_python_sources native/disk_file.c native/parallel.c native/gpu.cu
      native/gpu_absent.c ../bench/python/from_c.c)
    target_link_libraries(gpuj2k_python_sources PRIVATE gpuj2k_flags)
  endif()
  return()
endif()

set(oldest_python 3.11)
find_package(Python ${oldest_python} REQUIRED COMPONENTS Interpreter Development.SABIModule)

# The module and the command share one copy of the kernels. It has a name of its own, so that an
# installed libgpuj2k cannot take its place.
add_library(gpuj2k_python SHARED $<TARGET_OBJECTS:gpuj2k_objects>)
if(GPUJ2K_KERNELS STREQUAL "none")
  target_sources(gpuj2k_python PRIVATE native/gpu_absent.c)
else()
  gpuj2k_target_sources(gpuj2k_python native/gpu.cu)
  target_compile_options(gpuj2k_python PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions>)
endif()
target_link_libraries(gpuj2k_python PRIVATE gpuj2k_flags ${GPUJ2K_SYSTEM_LIBRARIES})
target_link_options(gpuj2k_python PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(gpuj2k_python PROPERTIES LINKER_LANGUAGE C)

get_target_property(command_libraries gpuj2k_command LINK_LIBRARIES)
list(TRANSFORM command_libraries REPLACE "^gpuj2k_static$" gpuj2k_python)
set_target_properties(gpuj2k_command PROPERTIES LINK_LIBRARIES "${command_libraries}")

file(GLOB cython_sources CONFIGURE_DEPENDS native/*.pyx native/*.pxi native/*.pxd)
add_custom_command(OUTPUT _native.c DEPENDS ${cython_sources} VERBATIM
  COMMAND Python::Interpreter -m cython --module-name gpuj2k._native -o _native.c
          -I ${CMAKE_CURRENT_SOURCE_DIR}/native ${CMAKE_CURRENT_SOURCE_DIR}/native/_native.pyx)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/_native.c PROPERTIES COMPILE_OPTIONS
  "-O2;-w") # the project's warnings are not for generated code
python_add_library(_native MODULE USE_SABI ${oldest_python} WITH_SOABI
  ${CMAKE_CURRENT_BINARY_DIR}/_native.c native/disk_file.c native/parallel.c)
target_link_libraries(_native PRIVATE gpuj2k_imageio gpuj2k_python)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES C_VISIBILITY_PRESET hidden)

# The image libraries are found where the build found them, until auditwheel brings them along.
set_target_properties(_native gpuj2k_command PROPERTIES
  INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native gpuj2k_python gpuj2k_command DESTINATION gpuj2k)
install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME gpuj2k)
