# gpuj2k_peers adds OpenJPEG, OpenJPH, other programs and the image readers to the kit.
set(peers $ENV{GPUJ2K_PEERS})
if(NOT peers)
  set(peers ${PROJECT_SOURCE_DIR}/build/peers)
endif()
set(GPUJ2K_PEERS ${peers} CACHE PATH "Where scripts/fetch-peers put the other codecs")

# Fetched libraries are used from a copy, so that their folder's other libraries shadow nothing.
file(GLOB fetched ${GPUJ2K_PEERS}/conda/lib/libopenjp[2h].so*)
file(COPY ${fetched} DESTINATION ${PROJECT_BINARY_DIR}/lib)
file(GLOB openjpeg_folders ${GPUJ2K_PEERS}/conda/include/openjpeg-*)
find_library(OPENJPEG_LIBRARY openjp2 HINTS ${PROJECT_BINARY_DIR}/lib NO_CACHE REQUIRED)
find_path(OPENJPEG_HEADERS openjpeg.h HINTS ${openjpeg_folders}
  PATH_SUFFIXES openjpeg-2.5 openjpeg-2.4 NO_CACHE REQUIRED)
find_library(OPENJPH_LIBRARY openjph HINTS ${PROJECT_BINARY_DIR}/lib NO_CACHE)
find_path(OPENJPH_HEADERS ojph_codestream.h HINTS ${GPUJ2K_PEERS}/conda/include
  PATH_SUFFIXES openjph NO_CACHE)

add_library(gpuj2k_peers STATIC load.c openjpeg_peer.c process.c)
target_include_directories(gpuj2k_peers SYSTEM PUBLIC ${OPENJPEG_HEADERS})
target_link_libraries(gpuj2k_peers PUBLIC gpuj2k_kit gpuj2k_imageio gpuj2k ${OPENJPEG_LIBRARY})
if(OPENJPH_LIBRARY AND OPENJPH_HEADERS)
  target_sources(gpuj2k_peers PRIVATE openjph_peer.cpp)
  target_include_directories(gpuj2k_peers SYSTEM PRIVATE ${OPENJPH_HEADERS})
  target_link_libraries(gpuj2k_peers PRIVATE ${OPENJPH_LIBRARY})
else()
  target_sources(gpuj2k_peers PRIVATE openjph_absent.c)
endif()
