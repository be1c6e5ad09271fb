#include "conformance/runner/manifest.h"

#include <endian.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "conformance/support/load.h"

static const char HASH_PREFIX[] = "sha256:";

static const char *next_field(char **line) {
    const char *field = strsep(line, "\t");
    if (!field)
        give_up("a manifest row has too few columns");
    return field;
}

static uint32_t next_count(char **line) { return (uint32_t)parse_count(next_field(line)); }

static manifest_row parse_row(char *line) {
    manifest_row row = {.stream = next_field(&line)};
    row.reduce = next_count(&line);
    row.component = next_count(&line);
    row.shape.width = next_count(&line);
    row.shape.height = next_count(&line);
    row.shape.bits = next_count(&line);
    row.shape.is_signed = next_count(&line);
    row.allowed.peak = next_count(&line);
    row.allowed.mean_square = strtod(next_field(&line), NULL);
    row.reference = next_field(&line);
    return row;
}

manifest manifest_read(const char *folder) {
    manifest list = {.folder = phrase_of("%s", folder),
                     .contents = bytes_read(phrase_of("%s/manifest.tsv", folder).chars)};
    char *rest = (char *)list.contents.data;
    strsep(&rest, "\n"); /* the column names */
    for (char *line = strsep(&rest, "\r\n"); line; line = strsep(&rest, "\r\n")) {
        if (!*line)
            continue;
        list.rows = reallocate(list.rows, (list.count + 1) * sizeof *list.rows);
        list.rows[list.count++] = parse_row(line);
    }
    return list;
}

void manifest_free(manifest *list) {
    bytes_free(&list->contents);
    free(list->rows);
}

size_t manifest_stream_rows(const manifest *list, size_t first) {
    size_t end = first + 1;
    while (end < list->count && !strcmp(list->rows[end].stream, list->rows[first].stream) &&
           list->rows[end].reduce == list->rows[first].reduce)
        end++;
    return end - first;
}

/* Over the samples as little-endian int32. */
static phrase hash_of(const planar_channel *channel) {
    const size_t area = channel_area(channel);
    uint32_t *words = allocate_zeroed(area, sizeof *words);
    for (size_t i = 0; i < area; i++)
        words[i] = htole32((uint32_t)channel->samples[i]);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)words, area * sizeof *words, digest);
    free(words);
    phrase text = phrase_of("%s", HASH_PREFIX);
    for (size_t i = 0; i < sizeof digest; i++)
        phrase_append(&text, "%02x", digest[i]);
    return text;
}

static distance distance_to_file(const char *path, const planar_channel *channel) {
    planar reference = load_image(path);
    if (reference.channels->width != channel->width ||
        reference.channels->height != channel->height)
        give_up("%s is not of the size that the manifest gives", path);
    const distance error = channel_distance(channel, reference.channels);
    planar_free(&reference);
    return error;
}

static bool meets_row(const manifest *list, const manifest_row *row, const planar *image,
                      distance *error, phrase *why) {
    if (row->component >= image->count)
        return fail_because(why, "missing");
    const planar_channel *channel = &image->channels[row->component];
    if (!channel_has_shape(channel, &row->shape, why))
        return false;
    if (!strncmp(row->reference, HASH_PREFIX, strlen(HASH_PREFIX)))
        return !strcmp(hash_of(channel).chars, row->reference) ||
               fail_because(why, "not the exact samples");
    *error =
        distance_to_file(phrase_of("%s/%s", list->folder.chars, row->reference).chars, channel);
    return (error->peak <= row->allowed.peak && error->mean_square <= row->allowed.mean_square) ||
           fail_because(why, "peak %u (allowed: %u), MSE %.6g (allowed: %g)", error->peak,
                        row->allowed.peak, error->mean_square, row->allowed.mean_square);
}

bool manifest_accepts(const manifest *list, const manifest_row *rows, size_t count,
                      const planar *image, phrase *detail) {
    double closest = 0;
    *detail = phrase_of("exact");
    for (const manifest_row *row = rows; row < rows + count; row++) {
        distance error = {0};
        if (!meets_row(list, row, image, &error, detail))
            return fail_because(detail, "component %u: %s", row->component, detail->chars);
        if (error.peak && error.mean_square / row->allowed.mean_square > closest) {
            closest = error.mean_square / row->allowed.mean_square;
            *detail = phrase_of("peak %u of %u, MSE %.4g of %g", error.peak, row->allowed.peak,
                                error.mean_square, row->allowed.mean_square);
        }
    }
    return true;
}
