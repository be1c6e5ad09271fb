/* Opens a file once and decodes many regions in one batch, as a slide viewer or map server does.
 * Only the bytes that the regions need are read. */
#include <gpuj2k/gpuj2k.h>

#include <fcntl.h>
#include <unistd.h>

#include "support.h"

enum { MAX_REGIONS = 64 };

static int read_at(void *user, uint64_t offset, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            pread(*(int *)user, (char *)to + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return -1;
        done += (size_t)count;
    }
    return 0;
}

static gpuj2k_view view_of(const char *text) {
    gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view);
    view.flags = GPUJ2K_FOR_DISPLAY;
    /* NOLINTNEXTLINE(cert-err34-c): the library checks the numbers */
    const int found = sscanf(text, "%u,%u,%u,%u", &view.x, &view.y, &view.width, &view.height);
    require(found == 4, text, "a region is X,Y,W,H");
    return view;
}

static void decode_regions(gpuj2k_codec *codec, const gpuj2k_image *image, char **regions,
                           size_t count) {
    gpuj2k_view views[MAX_REGIONS];
    gpuj2k_pixels pixels[MAX_REGIONS];
    gpuj2k_decode_job jobs[MAX_REGIONS] = {0};
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    for (size_t i = 0; i < count; i++) {
        views[i] = view_of(regions[i]);
        pixels[i] = GPUJ2K_INIT(gpuj2k_pixels);
        require(gpuj2k_get_shape(image, &views[i], &pixels[i], &report) == GPUJ2K_OK, regions[i],
                report.message);
        pixels[i].data = malloc(pixels[i].size);
        require(pixels[i].data != NULL, regions[i], "out of memory");
        jobs[i] = GPUJ2K_INIT(gpuj2k_decode_job);
        jobs[i].image = image;
        jobs[i].view = &views[i];
        jobs[i].to = &pixels[i];
    }

    gpuj2k_batch *batch;
    const gpuj2k_status status = gpuj2k_submit_decode(codec, jobs, count, NULL, &batch, &report);
    require(status == GPUJ2K_OK, "submit", report.message);
    gpuj2k_batch_wait(batch, -1);
    for (size_t i = 0; i < count; i++) {
        require(gpuj2k_batch_report(batch, i, &report) == GPUJ2K_OK, regions[i], report.message);
        printf("%s: %ux%u, first byte %u\n", regions[i], pixels[i].width, pixels[i].height,
               *(const uint8_t *)pixels[i].data);
        free(pixels[i].data);
    }
    gpuj2k_batch_destroy(batch);
}

int main(int argc, char **argv) {
    require(argc > 2 && argc - 2 <= MAX_REGIONS, "usage", "regions IMAGE.jp2 X,Y,W,H...");
    int file = open(argv[1], O_RDONLY);
    require(file >= 0, argv[1], "cannot be opened");
    gpuj2k_source source = GPUJ2K_INIT(gpuj2k_source);
    source.size = (uint64_t)lseek(file, 0, SEEK_END);
    source.user = &file;
    source.read_at = read_at;

    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_codec *codec;
    gpuj2k_image *image;
    require(gpuj2k_codec_create(NULL, &codec, &report) == GPUJ2K_OK, "codec", report.message);
    require(gpuj2k_open(codec, &source, &image, &report) == GPUJ2K_OK, argv[1], report.message);
    decode_regions(codec, image, argv + 2, (size_t)argc - 2);
    gpuj2k_close(image);
    gpuj2k_codec_destroy(codec);
    close(file);
    return 0;
}
