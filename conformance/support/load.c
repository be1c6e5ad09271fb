#include "conformance/support/load.h"

#include "conformance/support/openjpeg_peer.h"
#include "imageio/formats.h"

planar load_image(const char *path) {
    if (format_of_extension(path_extension(path)) == FORMAT_JPEG2000)
        return openjpeg_load(path);
    remarks notes = {0};
    picture loaded;
    if (!picture_load(path, NULL, &loaded, &notes))
        give_up("%s: %s", path, notes.error);
    const planar image = planar_from_pixels(&loaded.pixels);
    picture_free(&loaded);
    return image;
}
