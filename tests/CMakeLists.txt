# One Criterion program for each folder here, linked with the library's inner names visible.
find_package(PkgConfig REQUIRED)
pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

add_library(gpuj2k_inner STATIC $<TARGET_OBJECTS:gpuj2k_objects>)
set_target_properties(gpuj2k_inner PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(gpuj2k_inner PUBLIC gpuj2k_flags ${GPUJ2K_SYSTEM_LIBRARIES})

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c support/*.cu)
add_library(gpuj2k_test_support STATIC)
gpuj2k_target_sources(gpuj2k_test_support ${support_sources})
target_link_libraries(gpuj2k_test_support PUBLIC gpuj2k_kit gpuj2k_inner PkgConfig::criterion)

foreach(folder base model device container pixel dwt entropy/mq entropy/ht decoder encoder
    fidelity scheduler metrics)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cu)
  if(sources)
    get_filename_component(name ${folder} NAME)
    add_executable(test_${name})
    gpuj2k_target_sources(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE gpuj2k_test_support)
    if(CMAKE_CROSSCOMPILING_EMULATOR)
      target_sources(test_${name} PRIVATE qemu_exec.c)
      target_compile_options(test_${name} PRIVATE -O1) # GCC 12's vectoriser crashes on one test
    endif()
    add_test(NAME ${name} COMMAND test_${name})
    # Criterion exits 0 on a leak unless the sanitizer aborts.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=abort_on_error=1)
  endif()
endforeach()

# gpuj2k_add_check(NAME PROGRAM ARGUMENT...) for programs that exit with 77 when they lack their data.
function(gpuj2k_add_check name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS check)
endfunction()

add_subdirectory(openjp2)
add_subdirectory(fuzz)
add_subdirectory(stress)

if(GPUJ2K_CLI)
  add_subdirectory(cli)
endif()
