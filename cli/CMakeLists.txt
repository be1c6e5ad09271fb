find_package(PkgConfig REQUIRED)
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson)

add_executable(gpuj2k_command
  compare.c convert.c devices.c exec.c info.c main.c signals.c messages/readable.c messages/text.c
  options/describe.c options/help.c options/hints.c options/parse.c options/presets.c
  options/settle.c options/table.c options/values.c
  tasks/check.c tasks/coding.c tasks/decode.c tasks/encode.c tasks/existing.c tasks/file_list.c
  tasks/input_set.c tasks/joined.c tasks/outcome.c tasks/pipeline.c tasks/plan.c tasks/process.c
  tasks/progress.c tasks/sequences.c tasks/series.c tasks/task.c
  tasks/transcode.c tasks/verify.c tasks/verify_transcoding.c tasks/write_behind.c)
set_target_properties(gpuj2k_command PROPERTIES OUTPUT_NAME gpuj2k)
target_link_libraries(gpuj2k_command PRIVATE gpuj2k_imageio gpuj2k_static PkgConfig::cjson)
if(NOT GPUJ2K_SANITIZE)
  target_compile_definitions(gpuj2k_command PRIVATE $<$<CONFIG:Release>:QUICK_EXIT=1>)
endif()
if(GPUJ2K_KERNELS STREQUAL "cuda" AND NOT GPUJ2K_SANITIZE AND NOT SKBUILD)
  # The loader searches libraries in order, and most names are in these two: 2% of a short run.
  target_link_options(gpuj2k_command PRIVATE
    LINKER:--push-state,--no-as-needed,-lstdc++,-lc,--pop-state)
endif()
