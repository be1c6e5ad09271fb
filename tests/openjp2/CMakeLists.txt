# Programs that the tests of the stand-in run on both libraries: see scripts/check-openjp2.
find_library(GPUJ2K_OPENJPEG_LIBRARY openjp2 DOC "The real libopenjp2")
if(NOT TARGET gpuj2k_openjp2 OR NOT GPUJ2K_OPENJPEG_LIBRARY)
  return()
endif()

add_library(openjp2_client STATIC client.c)
target_include_directories(openjp2_client SYSTEM PUBLIC ${GPUJ2K_OPENJPEG_INCLUDE})
target_link_libraries(openjp2_client PUBLIC gpuj2k_flags Threads::Threads)

if(GPUJ2K_KERNELS STREQUAL "simt")
  add_executable(test_openjp2 gpu_failure.c)
  target_link_libraries(test_openjp2 PRIVATE
    gpuj2k_openjp2_objects openjp2_client gpuj2k_test_support)
  add_test(NAME openjp2 COMMAND test_openjp2)
  set_tests_properties(openjp2 PROPERTIES ENVIRONMENT ASAN_OPTIONS=abort_on_error=1)
endif()

add_executable(openjp2-reads reads.c)
add_executable(openjp2-writes writes.c)
add_library(openjp2-plugin MODULE plugin.c)
foreach(program openjp2-reads openjp2-writes openjp2-plugin)
  target_link_libraries(${program} PRIVATE openjp2_client ${GPUJ2K_OPENJPEG_LIBRARY})
endforeach()
add_executable(openjp2-host host.c)
target_link_libraries(openjp2-host PRIVATE gpuj2k_flags ${CMAKE_DL_LIBS})

add_custom_target(openjp2_tests
  DEPENDS gpuj2k_openjp2 gpuj2k_command openjp2-reads openjp2-writes openjp2-plugin openjp2-host)
