find_package(PNG REQUIRED)
find_package(TIFF 4.1 REQUIRED)
find_package(ZLIB REQUIRED)

add_library(gpuj2k_imageio STATIC
  georeference.c input.c load.c memory.c metadata.c output.c pgx.c plain.c planar_rows.c
  png_read.c png_write.c pnm.c raw.c
  recognise.c remarks.c save.c text_header.c
  tiff_common.c tiff_directory.c tiff_metadata.c tiff_read.c tiff_write.c)
target_link_libraries(gpuj2k_imageio PUBLIC gpuj2k_flags
  PRIVATE PNG::PNG TIFF::TIFF ZLIB::ZLIB Threads::Threads m)
