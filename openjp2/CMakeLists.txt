# The stand-in for libopenjp2. It takes its binary interface from the system's openjpeg.h.
find_path(GPUJ2K_OPENJPEG_INCLUDE openjpeg.h PATH_SUFFIXES openjpeg-2.5
  DOC "The folder of openjpeg.h, of OpenJPEG 2.5")
if(EXISTS ${GPUJ2K_OPENJPEG_INCLUDE}/openjpeg.h)
  file(STRINGS ${GPUJ2K_OPENJPEG_INCLUDE}/openjpeg.h is_recent REGEX "opj_decoder_set_strict_mode")
endif()
if(NOT is_recent)
  message(STATUS "gpuj2k: leaving out the stand-in for libopenjp2, which needs the openjpeg.h of "
                 "OpenJPEG 2.5 (libopenjp2-7-dev)")
  return()
endif()

add_library(gpuj2k_openjp2_objects OBJECT
  bytes.c codec.c grid.c image.c messages.c scheduler.c scratch.c stream.c
  decode/colour.c decode/decoder.c decode/decoding.c decode/describe.c decode/excerpt.c
  decode/headers.c decode/packing.c decode/read_ahead.c
  encode/boxes.c encode/encoder.c encode/layers.c encode/output.c encode/parameters.c encode/profiles.c
  encode/tile.c)
target_include_directories(gpuj2k_openjp2_objects SYSTEM PUBLIC ${GPUJ2K_OPENJPEG_INCLUDE})
target_link_libraries(gpuj2k_openjp2_objects PUBLIC gpuj2k_flags)
set_target_properties(gpuj2k_openjp2_objects PROPERTIES C_VISIBILITY_PRESET hidden)

# It has a folder of its own, so that no program finds it unasked. Its threads outlive a dlclose, so
# it is never unmapped.
add_library(gpuj2k_openjp2 SHARED)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(gpuj2k_openjp2 PRIVATE gpuj2k_openjp2_objects gpuj2k_static)
target_link_options(gpuj2k_openjp2 PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(gpuj2k_openjp2 PROPERTIES OUTPUT_NAME openjp2 SUFFIX .so.7 LINKER_LANGUAGE C
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuj2k LINK_DEPENDS ${exports})
