find_package(EXPAT REQUIRED)
find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(lcms2 REQUIRED IMPORTED_TARGET lcms2)
find_package(PNG REQUIRED)
find_package(TIFF 4.1 REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(gpuj2k_imageio STATIC ${sources})
target_link_libraries(gpuj2k_imageio PUBLIC gpuj2k_flags
  PRIVATE EXPAT::EXPAT JPEG::JPEG PkgConfig::lcms2 PNG::PNG TIFF::TIFF ZLIB::ZLIB Threads::Threads m)
