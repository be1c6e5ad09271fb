/* What a C program does to decode a list, for the package to be timed beside it. The benchmark
 * compiles this against the package's own copy of the library. */
#include "gpuj2k/gpuj2k.h"

#include <stdlib.h>

gpuj2k_codec *create_codec(uint32_t backend);
int decode_list(gpuj2k_codec *codec, const char *const *files, const uint64_t *sizes, size_t count,
                uint32_t memory, char *to, uint64_t bytes_each, size_t repeats);

gpuj2k_codec *create_codec(uint32_t backend) {
    const gpuj2k_config config = {.struct_size = sizeof config, .backend = backend};
    gpuj2k_codec *codec = NULL;
    (void)gpuj2k_codec_create(&config, &codec, NULL);
    return codec;
}

static gpuj2k_status decode_once(gpuj2k_codec *codec, const char *const *files,
                                 const uint64_t *sizes, size_t count, const gpuj2k_pixels *places,
                                 gpuj2k_decode_job *jobs) {
    for (size_t i = 0; i < count; i++) {
        const gpuj2k_source source = {sizeof source, .data = files[i], .size = sizes[i]};
        gpuj2k_image *image = NULL;
        (void)gpuj2k_open(codec, &source, &image, NULL);
        jobs[i] = (gpuj2k_decode_job){sizeof *jobs, .image = image, .to = &places[i]};
    }
    gpuj2k_batch *batch = NULL;
    gpuj2k_status status = gpuj2k_submit_decode(codec, jobs, count, NULL, &batch, NULL);
    if (status == GPUJ2K_OK)
        status = gpuj2k_batch_wait(batch, -1);
    gpuj2k_batch_destroy(batch);
    for (size_t i = 0; i < count; i++)
        gpuj2k_close((gpuj2k_image *)jobs[i].image);
    return status;
}

/* Into memory that is there already, where the images lie one after the other. */
int decode_list(gpuj2k_codec *codec, const char *const *files, const uint64_t *sizes, size_t count,
                uint32_t memory, char *to, uint64_t bytes_each, size_t repeats) {
    gpuj2k_pixels *places = calloc(count, sizeof *places);
    gpuj2k_decode_job *jobs = calloc(count, sizeof *jobs);
    gpuj2k_status status = places && jobs ? GPUJ2K_OK : GPUJ2K_E_MEMORY;
    for (size_t i = 0; status == GPUJ2K_OK && i < count; i++)
        places[i] = (gpuj2k_pixels){sizeof *places, .memory = memory, .data = to + i * bytes_each,
                                    .size = bytes_each};
    for (size_t i = 0; status == GPUJ2K_OK && i < repeats; i++)
        status = decode_once(codec, files, sizes, count, places, jobs);
    free(jobs);
    free(places);
    return status;
}
