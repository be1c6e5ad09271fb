cmake_minimum_required(VERSION 3.22)

file(STRINGS include/gpuj2k/gpuj2k.h version_lines REGEX "^#define GPUJ2K_VERSION_")
string(REGEX MATCHALL " [0-9]+" version_parts "${version_lines}")
string(REPLACE " " "" version_parts "${version_parts}")
list(JOIN version_parts . version)
project(gpuj2k VERSION ${version} LANGUAGES C
        DESCRIPTION "JPEG 2000 and HTJ2K codec for CUDA and the CPU")

option(GPUJ2K_CUDA "Build the CUDA back end if there is a toolkit" ON)
option(GPUJ2K_SIMT "For tests: run the kernels on the host, through tests/simt" OFF)
option(GPUJ2K_WERROR "Treat compiler warnings as errors" OFF)
option(GPUJ2K_CLI "Build the gpuj2k command" ${PROJECT_IS_TOP_LEVEL})
option(GPUJ2K_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(GPUJ2K_TESTS "Build the tests and the conformance checks" OFF)
option(GPUJ2K_EXAMPLES "Build the examples" ${GPUJ2K_TESTS})
option(GPUJ2K_BENCH "Build the benchmarks" OFF)
set(GPUJ2K_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/library.cmake)

foreach(folder base model device container pixel dwt entropy/mq entropy/ht entropy/wide
    decoder encoder transcoder fidelity scheduler metrics)
  add_subdirectory(${folder})
endforeach()
gpuj2k_add_libraries()

if(GPUJ2K_CLI OR GPUJ2K_TESTS OR GPUJ2K_BENCH)
  add_subdirectory(imageio)
endif()
if(GPUJ2K_CLI)
  add_subdirectory(cli)
endif()

add_subdirectory(openjp2)
add_subdirectory(python)

if(GPUJ2K_TESTS OR GPUJ2K_BENCH)
  add_subdirectory(kit)
endif()
if(GPUJ2K_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GPUJ2K_TESTS OR GPUJ2K_BENCH)
  enable_language(CXX) # for OpenJPH
  add_subdirectory(conformance)
endif()
if(GPUJ2K_BENCH)
  add_subdirectory(bench)
endif()

if(GPUJ2K_EXAMPLES)
  add_subdirectory(examples)
endif()
if(GPUJ2K_INSTALL)
  include(cmake/install.cmake)
endif()
