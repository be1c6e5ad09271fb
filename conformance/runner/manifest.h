/* A manifest.tsv: what each component of each stream must decode to. */
#ifndef CONFORMANCE_RUNNER_MANIFEST_H
#define CONFORMANCE_RUNNER_MANIFEST_H

#include "kit/planar.h"

typedef struct {
    const char *stream;
    const char *reference; /* "sha256:" and a hash, or the path of a PGX file */
    uint32_t reduce, component;
    planar_channel shape;
    distance allowed;
} manifest_row;

typedef struct {
    phrase folder;
    byte_array contents; /* the rows' strings point into it */
    manifest_row *rows;
    size_t count;
} manifest;

/* Gives up on a manifest that is missing or malformed. */
manifest manifest_read(const char *folder);
void manifest_free(manifest *list);
/* How many rows, from this one on, are about the same stream. */
size_t manifest_stream_rows(const manifest *list, size_t first);
/* Whether the image meets the rows. The detail says how closely, or why not. */
bool manifest_accepts(const manifest *list, const manifest_row *rows, size_t count,
                      const planar *image, phrase *detail);

#endif
