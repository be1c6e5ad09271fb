/* Seeded buffers and ports for testing a stage. A scene is built from the same seed on two queues,
 * and all of its bytes are compared afterwards, so a stray write shows as well as a wrong one. */
#ifndef TESTS_SUPPORT_SCENE_H
#define TESTS_SUPPORT_SCENE_H

#include "device/queue.h"
#include "kit/random.h"
#include "model/work.h"

enum { MAX_SCENE_BUFFERS = 4096 };

typedef struct {
    queue *q;
    generator random;
    size_t count;
    struct {
        const void *data;
        size_t size;
    } buffers[MAX_SCENE_BUFFERS];
} scene;

typedef enum {
    FILL_MODEST, /* values of about a sample's size, some of them halfway between integers */
    FILL_WIDE,   /* any integer; any float that stays finite when it is lifted */
    FILL_GARBAGE /* any bits */
} fill_kind;

/* Back-end memory that starts `offset` bytes past an aligned address and holds a copy of `host`. */
void *scene_buffer(scene *in, const void *host, size_t size, size_t offset);
void *scene_elements(scene *in, uint64_t count, uint32_t element, fill_kind fill, bool is_aligned);

typedef struct {
    uint32_t width, height, components;
    bool is_read;  /* then it has integer types, no missing channel, and seldom a bad sample */
    bool is_usual; /* packed, aligned, and of 8 or 16 bits */
} port_request;

pixel_port scene_port(scene *in, port_request wanted);

/* Builds jobs in the scene and runs a stage on them. */
typedef void scene_script(scene *in);
/* Assert that, for so many seeds, the script leaves the same bytes as on a plain CPU queue: at
 * every vector level and several thread counts, or on CUDA. */
void expect_cpu_like_plain(scene_script *script, uint64_t seeds);
void expect_cuda_like_plain(scene_script *script, uint64_t seeds);

#endif
