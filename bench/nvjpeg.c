#include "bench/nvjpeg.h"

#include <nvjpeg2k.h>
#include <stdlib.h>

#define REQUIRE(call) require((int)(call), #call)
#define DIGITS_OF(number) #number
#define VERSION_TEXT(major, minor, patch) DIGITS_OF(major) "." DIGITS_OF(minor) "." DIGITS_OF(patch)

enum { MOST_CHANNELS = 3 };

typedef struct { /* what one image in flight needs */
    cudaStream_t stream;
    nvjpeg2kDecodeState_t decoding;
    nvjpeg2kStream_t parsed;
    nvjpeg2kEncoder_t encoder;
    nvjpeg2kEncodeState_t encoding;
} slot;

struct nvjpeg_peer {
    const workload *work;
    nvjpeg2kHandle_t decoder;
    slot *slots;
    size_t slot_count;
};

typedef struct {
    const nvjpeg_pass *pass;
    size_t count;
} shared_work;

/* Success is 0 for both nvJPEG2000 and the CUDA runtime. */
static void require(int status, const char *call) {
    if (status)
        give_up("%s gave status %d", call, status);
}

const char *nvjpeg_version(void) {
    return VERSION_TEXT(NVJPEG2K_VER_MAJOR, NVJPEG2K_VER_MINOR, NVJPEG2K_VER_PATCH);
}

nvjpeg_peer *nvjpeg_create(const workload *work) {
    nvjpeg_peer *peer = allocate_zeroed(1, sizeof *peer);
    peer->work = work;
    REQUIRE(nvjpeg2kCreateSimple(&peer->decoder));
    /* So that a slightly longer stream does not make a state allocate again. */
    REQUIRE(nvjpeg2kSetDeviceMemoryPadding(work->frames->size / 16, peer->decoder));
    REQUIRE(nvjpeg2kSetPinnedMemoryPadding(work->frames->size / 16, peer->decoder));
    return peer;
}

static void add_slot(nvjpeg_peer *peer) {
    peer->slots = reallocate(peer->slots, (peer->slot_count + 1) * sizeof *peer->slots);
    slot *place = &peer->slots[peer->slot_count++];
    *place = (slot){0};
    REQUIRE(cudaStreamCreateWithFlags(&place->stream, cudaStreamNonBlocking));
    if (peer->work->row->is_encoding) {
        REQUIRE(nvjpeg2kEncoderCreateSimple(&place->encoder));
        REQUIRE(nvjpeg2kEncodeStateCreate(place->encoder, &place->encoding));
    } else {
        REQUIRE(nvjpeg2kDecodeStateCreate(peer->decoder, &place->decoding));
        REQUIRE(nvjpeg2kStreamCreate(&place->parsed));
    }
}

void nvjpeg_destroy(nvjpeg_peer *peer) {
    for (const slot *place = peer->slots; place < peer->slots + peer->slot_count; place++) {
        if (place->encoder) {
            REQUIRE(nvjpeg2kEncodeStateDestroy(place->encoding));
            REQUIRE(nvjpeg2kEncoderDestroy(place->encoder));
        } else {
            REQUIRE(nvjpeg2kStreamDestroy(place->parsed));
            REQUIRE(nvjpeg2kDecodeStateDestroy(place->decoding));
        }
        REQUIRE(cudaStreamDestroy(place->stream));
    }
    REQUIRE(nvjpeg2kDestroy(peer->decoder));
    free(peer->slots);
    free(peer);
}

typedef struct {
    void *planes[MOST_CHANNELS];
    size_t pitches[MOST_CHANNELS];
} channel_table;

static nvjpeg2kImage_t describe_pixels(const bed *images, size_t index, channel_table *table) {
    const gpuj2k_pixels *shape = images->work->frames;
    const size_t parts = images->where.is_planar ? shape->components : 1;
    for (size_t c = 0; c < MOST_CHANNELS; c++) {
        table->planes[c] = bed_pixels(images, index) + c % parts * (shape->size / parts);
        table->pitches[c] = shape->size / parts / shape->height;
    }
    return (nvjpeg2kImage_t){table->planes, table->pitches,
                             shape->sample_type == GPUJ2K_U8 ? NVJPEG2K_UINT8 : NVJPEG2K_INT16,
                             shape->components};
}

static nvjpeg2kImageFormat_t format_of(const bed *images) {
    return images->where.is_planar ? NVJPEG2K_FORMAT_PLANAR : NVJPEG2K_FORMAT_INTERLEAVED;
}

/* A thread takes every image whose index is its own, modulo the number of threads. */
static void decode_share(void *context, size_t thread, uint32_t worker) {
    (void)worker;
    const shared_work *shared = context;
    const nvjpeg_pass *pass = shared->pass;
    nvjpeg2kDecodeParams_t options = NULL;
    REQUIRE(nvjpeg2kDecodeParamsCreate(&options));
    REQUIRE(nvjpeg2kDecodeParamsSetOutputFormat(options, format_of(pass->images)));
    for (size_t i = thread; i < shared->count; i += pass->setting.threads) {
        const slot *place = &pass->peer->slots[i % pass->setting.in_flight];
        channel_table table;
        nvjpeg2kImage_t target = describe_pixels(pass->images, i, &table);
        REQUIRE(cudaStreamSynchronize(place->stream));
        REQUIRE(nvjpeg2kStreamParse(pass->peer->decoder, bed_coded(pass->images, i),
                                    *bed_size(pass->images, i), 0, 0, place->parsed));
        REQUIRE(nvjpeg2kDecodeImage(pass->peer->decoder, place->decoding, place->parsed, options,
                                    &target, place->stream));
    }
    REQUIRE(nvjpeg2kDecodeParamsDestroy(options));
}

static nvjpeg2kEncodeParams_t encoding_options(const nvjpeg_pass *pass,
                                               nvjpeg2kImageComponentInfo_t *channels) {
    const scenario *row = pass->peer->work->row;
    const gpuj2k_pixels *shape = pass->peer->work->frames;
    for (size_t c = 0; c < MOST_CHANNELS; c++)
        channels[c] =
            (nvjpeg2kImageComponentInfo_t){shape->width, shape->height, (uint8_t)shape->bits, 0};
    nvjpeg2kEncodeConfig_t config = {.stream_type = NVJPEG2K_STREAM_J2K,
                                     .color_space = NVJPEG2K_COLORSPACE_SRGB,
                                     .rsiz = row->is_ht ? NVJPEG2K_RSIZ_HT : 0,
                                     .image_width = shape->width,
                                     .image_height = shape->height,
                                     .num_components = shape->components,
                                     .image_comp_info = channels,
                                     .prog_order = NVJPEG2K_LRCP,
                                     .num_layers = 1,
                                     .mct_mode = 1,
                                     .num_resolutions = 6,
                                     .code_block_w = 64,
                                     .code_block_h = 64,
                                     .encode_modes = row->is_ht ? NVJPEG2K_MODE_HT : 0,
                                     .irreversible = row->is_lossy};
    nvjpeg2kEncodeParams_t options = NULL;
    REQUIRE(nvjpeg2kEncodeParamsCreate(&options));
    REQUIRE(nvjpeg2kEncodeParamsSetEncodeConfig(options, &config));
    REQUIRE(nvjpeg2kEncodeParamsSetInputFormat(options, format_of(pass->images)));
    if (row->is_lossy)
        REQUIRE(nvjpeg2kEncodeParamsSpecifyQuality(options, NVJPEG2K_QUALITY_TYPE_TARGET_PSNR,
                                                   pass->psnr_target));
    return options;
}

static void retrieve_stream(const slot *place, const bed *images, size_t index) {
    size_t size = 0;
    REQUIRE(nvjpeg2kEncodeRetrieveBitstream(place->encoder, place->encoding, NULL, &size,
                                            place->stream));
    if (size <= images->coded_stride) /* only the search for a PSNR target overshoots */
        REQUIRE(nvjpeg2kEncodeRetrieveBitstream(place->encoder, place->encoding,
                                                bed_coded(images, index), &size, place->stream));
    REQUIRE(cudaStreamSynchronize(place->stream));
    *bed_size(images, index) = size;
}

static void encode_share(void *context, size_t thread, uint32_t worker) {
    (void)worker;
    const shared_work *shared = context;
    const nvjpeg_pass *pass = shared->pass;
    const size_t depth = pass->setting.in_flight;
    nvjpeg2kImageComponentInfo_t channels[MOST_CHANNELS];
    nvjpeg2kEncodeParams_t options = encoding_options(pass, channels);
    for (size_t i = thread; i < shared->count + depth; i += pass->setting.threads) {
        const slot *place = &pass->peer->slots[i % depth];
        channel_table table;
        const nvjpeg2kImage_t source = describe_pixels(pass->images, i, &table);
        if (i >= depth)
            retrieve_stream(place, pass->images, i - depth);
        if (i < shared->count)
            REQUIRE(
                nvjpeg2kEncode(place->encoder, place->encoding, options, &source, place->stream));
    }
    REQUIRE(nvjpeg2kEncodeParamsDestroy(options));
}

void run_nvjpeg(void *context, size_t count) {
    const nvjpeg_pass *pass = context;
    while (pass->peer->slot_count < pass->setting.in_flight)
        add_slot(pass->peer);
    run_in_parallel(pass->setting.threads,
                    pass->peer->work->row->is_encoding ? encode_share : decode_share,
                    &(shared_work){pass, count});
    REQUIRE(cudaDeviceSynchronize());
}
