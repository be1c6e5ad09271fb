# These run the real program. They build their inputs with Python's own library, so that no reader
# is checked only against its own writer.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  get_filename_component(module ${script} NAME_WE)
  string(REPLACE test_ cli_ name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest -v ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "GPUJ2K=$<TARGET_FILE:gpuj2k_command>;GPUJ2K_SANITIZE=${GPUJ2K_SANITIZE};ASAN_OPTIONS=abort_on_error=1")
endforeach()
set_tests_properties(cli_large cli_property PROPERTIES LABELS check)
