/* A client that meets a fork, its own unloading or the process's exit with work in flight: tiles
 * that are being decoded ahead, tiles that are being encoded, and other threads inside calls. It
 * first keeps the library busy for a while, so that on a GPU the event can be timed to fall before,
 * during or after the start of CUDA. Every sample is checked. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/openjp2/client.h"

enum {
    SIDE = 256,
    ACROSS = 6,
    TILES = ACROSS * ACROSS,
    TILE_BYTES = SIDE * SIDE,
    BUSY_THREADS = 3
};

void meet(const char *event, long milliseconds);

typedef struct { /* a file that is being written or read, tile by tile */
    memory_file file;
    opj_stream_t *stream;
    opj_codec_t *codec;
    opj_image_t *image;
    uint32_t next_tile;
} pass;

static memory_file specimen;
static atomic_uint gpu_tiles;
static atomic_bool is_stopping;

static uint8_t sample_at(uint32_t tile, uint32_t index) {
    return (uint8_t)((index + tile) * 2654435761U >> 29);
}

static void count_gpu_tiles(const char *message, void *unused) {
    (void)unused;
    gpu_tiles += strstr(message, "on the GPU") != NULL;
}

static void end_pass(pass *p) {
    opj_stream_destroy(p->stream);
    opj_destroy_codec(p->codec);
    opj_image_destroy(p->image);
}

static void begin_writing(pass *p) {
    opj_image_cmptparm_t grey = {
        .dx = 1, .dy = 1, .w = ACROSS * SIDE, .h = ACROSS * SIDE, .prec = 8};
    opj_cparameters_t parameters;
    opj_set_default_encoder_parameters(&parameters);
    parameters.tile_size_on = OPJ_TRUE;
    parameters.cp_tdx = parameters.cp_tdy = SIDE;
    *p = (pass){
        .file = {.data = malloc(2UL * TILES * TILE_BYTES), .capacity = 2UL * TILES * TILE_BYTES},
        .codec = opj_create_compress(OPJ_CODEC_J2K),
        .image = opj_image_tile_create(1, &grey, OPJ_CLRSPC_GRAY)};
    p->stream = memory_stream(&p->file, STREAM_SEEKS, false);
    p->image->x1 = p->image->y1 = ACROSS * SIDE;
    insist(opj_setup_encoder(p->codec, &parameters, p->image) &&
               opj_start_compress(p->codec, p->image, p->stream),
           "compression starts");
}

static void write_until(pass *p, uint32_t end) {
    for (uint8_t data[TILE_BYTES]; p->next_tile < end; p->next_tile++) {
        for (uint32_t i = 0; i < TILE_BYTES; i++)
            data[i] = sample_at(p->next_tile, i);
        insist(opj_write_tile(p->codec, p->next_tile, data, TILE_BYTES, p->stream),
               "a tile is written");
    }
    insist(end < TILES || opj_end_compress(p->codec, p->stream), "compression ends");
}

static void begin_reading(pass *p, memory_file file) {
    *p = (pass){.file = file, .codec = opj_create_decompress(OPJ_CODEC_J2K)};
    p->stream = memory_stream(&p->file, STREAM_SEEKS, true);
    opj_set_info_handler(p->codec, count_gpu_tiles, NULL);
    insist(opj_read_header(p->stream, p->codec, &p->image), "the header is read");
}

static void read_until(pass *p, uint32_t end) {
    for (; p->next_tile < end; p->next_tile++) {
        insist(opj_get_decoded_tile(p->codec, p->stream, p->image, p->next_tile), "a tile is read");
        for (uint32_t i = 0; i < TILE_BYTES; i++)
            insist(p->image->comps->data[i] == sample_at(p->next_tile, i), "its samples are right");
    }
}

static void open_first_tile(pass *p) {
    uint32_t tile, size, components;
    int32_t x0, y0, x1, y1;
    OPJ_BOOL goes_on;
    insist(opj_read_tile_header(p->codec, p->stream, &tile, &size, &x0, &y0, &x1, &y1, &components,
                                &goes_on),
           "a tile's header is read");
}

static void read_first_tile(pass *p) {
    uint8_t data[TILE_BYTES];
    insist(opj_decode_tile_data(p->codec, 0, data, TILE_BYTES, p->stream), "its data is read");
    for (uint32_t i = 0; i < TILE_BYTES; i++)
        insist(data[i] == sample_at(0, i), "its samples are right");
    end_pass(p);
}

static pass reading, walking, writing; /* the work that is in flight at the event */

static void finish_all(void) {
    read_first_tile(&walking);
    read_until(&reading, TILES);
    end_pass(&reading);
    write_until(&writing, TILES);
    insist(writing.file.size == specimen.size &&
               !memcmp(writing.file.data, specimen.data, specimen.size),
           "the file is the same as before");
    end_pass(&writing);
    free(writing.file.data);
}

static void *keep_busy(void *unused) {
    while (!is_stopping) {
        pass p;
        begin_reading(&p, specimen);
        insist(opj_decode(p.codec, p.stream, p.image), "the image is read");
        end_pass(&p);
        begin_reading(&p, specimen); /* whose early tiles the other threads may take */
        read_until(&p, TILES / 4);
        end_pass(&p);
    }
    return unused;
}

/* It is older than the library's own handler, and so runs after that. */
static void finish_at_exit(void) {
    reading.file.caller = walking.file.caller = writing.file.caller = pthread_self();
    finish_all();
}

static void *exit_process(void *unused) {
    (void)unused;
    exit(EXIT_SUCCESS);
}

static void fork_and_finish(void) {
    const pid_t child = fork();
    finish_all();
    if (!child)
        exit(EXIT_SUCCESS);
    int status;
    insist(waitpid(child, &status, 0) == child && !status, "the child ends well");
}

/* The events are fork, unload, exit and thread-exit. */
void meet(const char *event, long milliseconds) {
    const bool exits = strstr(event, "exit") != NULL;
    insist(!exits || atexit(finish_at_exit) == 0, "there is room for a handler");
    begin_writing(&writing);
    write_until(&writing, TILES);
    end_pass(&writing);
    specimen = writing.file;
    pthread_t threads[BUSY_THREADS + 1];
    for (uint32_t i = 0; i < BUSY_THREADS; i++)
        insist(pthread_create(&threads[i], NULL, keep_busy, NULL) == 0, "a thread starts");
    usleep((useconds_t)milliseconds * 1000);
    begin_reading(&reading, specimen);
    begin_writing(&writing);
    read_until(&reading, TILES / 3);
    write_until(&writing, TILES - 1);
    begin_reading(&walking, specimen);
    open_first_tile(&walking);
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    printf("%s: CUDA is %sloaded, and %u calls ran on the GPU\n", event, driver ? "" : "not ",
           gpu_tiles);
    fflush(stdout);

    if (!strcmp(event, "exit"))
        exit(EXIT_SUCCESS);
    if (exits && pthread_create(&threads[BUSY_THREADS], NULL, exit_process, NULL) == 0)
        pthread_join(threads[BUSY_THREADS], NULL);
    if (!strcmp(event, "fork"))
        fork_and_finish();
    is_stopping = true;
    for (uint32_t i = 0; i < BUSY_THREADS; i++)
        pthread_join(threads[i], NULL);
    if (!strcmp(event, "unload")) { /* which leaves the tiles that it started ahead */
        read_until(&reading, 2 * TILES / 3);
        end_pass(&reading);
        end_pass(&walking);
        end_pass(&writing);
        free(writing.file.data);
    }
    free(specimen.data);
}
