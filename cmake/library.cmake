# How the folders' sources become libgpuj2k.

add_library(gpuj2k_objects OBJECT)
target_link_libraries(gpuj2k_objects PRIVATE gpuj2k_flags)
set_target_properties(gpuj2k_objects PROPERTIES
  C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)

set(GPUJ2K_SYSTEM_LIBRARIES Threads::Threads m)
if(GPUJ2K_KERNELS STREQUAL "cuda")
  # The static runtime loads the driver on first use, so programs start on machines without one.
  list(APPEND GPUJ2K_SYSTEM_LIBRARIES CUDA::cudart_static stdc++)
  target_compile_options(gpuj2k_objects PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions>)
elseif(GPUJ2K_KERNELS STREQUAL "simt")
  list(APPEND GPUJ2K_SYSTEM_LIBRARIES stdc++)
  target_sources(gpuj2k_objects PRIVATE tests/simt/backlog.cpp tests/simt/device_memory.cpp
    tests/simt/fibres.cpp tests/simt/runtime.cpp)
  if(GPUJ2K_SIMT_RACES)
    target_sources(gpuj2k_objects PRIVATE tests/simt/watch.cpp)
    target_compile_definitions(gpuj2k_flags INTERFACE GPUJ2K_SIMT_RACES)
  endif()
endif()
if(NOT GPUJ2K_KERNELS STREQUAL "none")
  target_compile_definitions(gpuj2k_flags INTERFACE GPUJ2K_HAS_KERNELS)
endif()

# Adds .c and .cu files to a target. The latter become CUDA, host C++ or nothing.
function(gpuj2k_target_sources target)
  foreach(source ${ARGN})
    get_filename_component(path ${source} ABSOLUTE)
    if(path MATCHES "\\.cu$" AND GPUJ2K_KERNELS STREQUAL "none")
      continue()
    elseif(path MATCHES "\\.cu$" AND GPUJ2K_KERNELS STREQUAL "simt")
      set_source_files_properties(${path} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX)
      if(GPUJ2K_SIMT_RACES)
        set_source_files_properties(${path} TARGET_DIRECTORY ${target} PROPERTIES
          COMPILE_OPTIONS "-fsanitize=thread;--param=tsan-instrument-func-entry-exit=0")
      endif()
    endif()
    target_sources(${target} PRIVATE ${path})
  endforeach()
endfunction()

function(gpuj2k_sources)
  gpuj2k_target_sources(gpuj2k_objects ${ARGN})
endfunction()

function(gpuj2k_vector_variant source level bytes)
  get_filename_component(path ${source} ABSOLUTE)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE stem)
  set(variant ${CMAKE_CURRENT_BINARY_DIR}/${stem}_${level}.c)
  file(CONFIGURE OUTPUT ${variant} CONTENT
    "#define VECTOR_LEVEL ${level}\n#define VECTOR_BYTES ${bytes}\n#include \"${path}\" // NOLINT\n")
  set_source_files_properties(${variant} TARGET_DIRECTORY gpuj2k_objects
    PROPERTIES COMPILE_OPTIONS "${ARGN}")
  target_sources(gpuj2k_objects PRIVATE ${variant})
endfunction()

set(GPUJ2K_AVX2_FLAGS -mavx2 -mfma -mbmi -mbmi2 -mlzcnt -mpopcnt -mmovbe)

# Compiles files that are written for AVX-512 alone. Other processors leave them out.
function(gpuj2k_avx512_sources)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    foreach(source ${ARGN})
      gpuj2k_vector_variant(${source} avx512 64 ${GPUJ2K_AVX2_FLAGS}
        -mavx512f -mavx512bw -mavx512cd -mavx512dq -mavx512vl)
    endforeach()
  endif()
endfunction()

# Compiles each file once for every instruction set; base/cpu.h chooses among them at run time.
function(gpuj2k_vector_sources)
  foreach(source ${ARGN})
    gpuj2k_vector_variant(${source} baseline 16)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
      gpuj2k_vector_variant(${source} avx2 32 ${GPUJ2K_AVX2_FLAGS})
    endif()
  endforeach()
  gpuj2k_avx512_sources(${ARGN})
endfunction()

function(gpuj2k_add_libraries)
  # The archive holds one object with its inner names made local, so they cannot clash with a
  # program's own.
  set(merged ${PROJECT_BINARY_DIR}/gpuj2k_merged.o)
  add_custom_command(OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${merged} $<TARGET_OBJECTS:gpuj2k_objects>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=gpuj2k_* ${merged}
    DEPENDS gpuj2k_objects $<TARGET_OBJECTS:gpuj2k_objects>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(gpuj2k_static STATIC ${merged})
  add_library(gpuj2k SHARED $<TARGET_OBJECTS:gpuj2k_objects>)

  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(gpuj2k PRIVATE LINKER:--version-script=${exports})
  set_target_properties(gpuj2k PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
  foreach(library gpuj2k gpuj2k_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME gpuj2k LINKER_LANGUAGE C)
    target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:gpuj2k_flags> ${GPUJ2K_SYSTEM_LIBRARIES})
    target_include_directories(${library} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
    add_library(gpuj2k::${library} ALIAS ${library})
  endforeach()
endfunction()
