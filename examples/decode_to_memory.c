/* Decodes a file in one call, into memory that the library allocates. */
#include <gpuj2k/gpuj2k.h>

#include "support.h"

int main(int argc, char **argv) {
    require(argc == 2, "usage", "decode_to_memory IMAGE.jp2");
    size_t size;
    void *bytes = read_file(argv[1], &size);

    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.flags = GPUJ2K_FOR_DISPLAY; /* interleaved, even if the file is subsampled */
    gpuj2k_pixels pixels = GPUJ2K_INIT(gpuj2k_pixels);
    pixels.sample_type = GPUJ2K_S32; /* 0 would give the smallest type that fits */
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    const gpuj2k_status status = gpuj2k_decode(NULL, bytes, size, &view, &pixels, &report);
    free(bytes);
    require(status == GPUJ2K_OK, argv[1], report.message);

    const int32_t *samples = pixels.data;
    long long sum = 0;
    for (size_t i = 0; i < (size_t)pixels.width * pixels.height * pixels.components; i++)
        sum += samples[i];
    printf("%ux%u, %u components of %u bits, sum %lld\n", pixels.width, pixels.height,
           pixels.components, pixels.bits, sum);
    gpuj2k_free(pixels.data);
    return 0;
}
