/* What gpuj2k_inspect finds, from memory and through a callback. */
#include <criterion/criterion.h>

#include "tests/support/edits.h"
#include "tests/support/picture.h"

static byte_list make(gpuj2k_coding coding) {
    coding.struct_size = sizeof coding;
    picture original = smooth_picture(67, 53, 3, 8);
    byte_list file = must_encode(NULL, &original, &coding);
    picture_free(&original);
    return file;
}

typedef struct {
    gpuj2k_status status;
    uint32_t codestreams, lossless;
    uint64_t bytes_read; /* by the inspection, after the opening */
    const byte_list *file;
} finding;

static int read_counted(void *user, uint64_t offset, void *to, size_t size) {
    finding *found = user;
    cr_assert_leq(offset + size, found->file->count);
    found->bytes_read += size;
    memcpy(to, found->file->items + offset, size);
    return 0;
}

static finding inspect(const byte_list *file, uint32_t depth) {
    finding found = {.file = file};
    const gpuj2k_source source = {sizeof source, .size = file->count, &found, read_counted};
    gpuj2k_image *images[2] = {must_open(file)};
    gpuj2k_inspection results[2] = {GPUJ2K_INIT(gpuj2k_inspection), GPUJ2K_INIT(gpuj2k_inspection)};
    cr_assert_eq(gpuj2k_open(NULL, &source, &images[1], NULL), GPUJ2K_OK);
    found.bytes_read = 0;
    found.status = gpuj2k_inspect(images[0], depth, &results[0], NULL);
    cr_assert_eq(gpuj2k_inspect(images[1], depth, &results[1], NULL), found.status);
    cr_assert_arr_eq(&results[0], &results[1], sizeof results[0]);
    found.codestreams = results[0].codestreams;
    found.lossless = results[0].lossless;
    gpuj2k_close(images[0]);
    gpuj2k_close(images[1]);
    return found;
}

static void expect(const byte_list *file, gpuj2k_status status, uint32_t codestreams, size_t row) {
    for (uint32_t depth = 0; depth <= GPUJ2K_INSPECT_PACKETS; depth++) {
        const finding found = inspect(file, depth);
        cr_assert(found.status == status && found.codestreams == codestreams,
                  "case %zu at depth %u: status %d, %u codestreams", row, depth, found.status,
                  found.codestreams);
    }
}

static size_t find_last_part(const byte_list *file) {
    for (size_t at = find_tile_part(file, 0), length;; at += length) {
        length = load_big_endian(file->items + at + 6, 4);
        if (!length || load_big_endian(file->items + at + length, 2) != MARKER_SOT)
            return at;
    }
}

static const gpuj2k_coding codings[] = {
    {0},
    {.flags = GPUJ2K_HT | GPUJ2K_PLT | GPUJ2K_BOXED},
    {.flags = GPUJ2K_TLM, .tile_width = 40, .tile_parts = GPUJ2K_PARTS_BY_RESOLUTION},
    {.flags = GPUJ2K_BOXED | GPUJ2K_SOP, .tile_height = 20, .layers = 2}};

enum { OPEN_PART = 1, OPEN_BOX = 2, NO_EOC = 4, QUIRKS = 8 };

static byte_list make_with_quirks(gpuj2k_coding coding, uint32_t quirks) {
    byte_list file = make(coding);
    if (quirks & OPEN_PART)
        store_big_endian(file.items + find_last_part(&file) + 6, 0, 4);
    if (quirks & NO_EOC)
        file.count -= 2;
    const size_t box = coding.flags & GPUJ2K_BOXED ? find_box(&file, "jp2c") : 0;
    if (box)
        store_big_endian(file.items + box, quirks & OPEN_BOX ? 0 : file.count - box, 4);
    return file;
}

Test(inspection, counts_files_that_follow_each_other_whatever_their_quirks) {
    static const uint8_t padding[5000];
    const size_t gaps[] = {0, 1, 8, sizeof padding};
    for (size_t row = 0; row < COUNT_OF(codings) * QUIRKS * COUNT_OF(gaps); row++) {
        byte_list one = make_with_quirks(codings[row % 4], row / 4 % QUIRKS), all = {0};
        picture alone = must_decode(NULL, &one, NULL);
        for (uint32_t count = 1; count <= 3; count++) {
            cr_assert(list_append(&all, one.items, one.count) &&
                      list_append(&all, padding, gaps[row / 4 / QUIRKS]));
            expect(&all, GPUJ2K_OK, count, row);
        }
        picture first = must_decode(NULL, &all, NULL);
        cr_assert(pictures_equal(&alone, &first), "case %zu", row);
        picture_free(&alone);
        picture_free(&first);
        list_free(&one);
        list_free(&all);
    }
}

Test(inspection, counts_codestream_boxes_but_not_what_metadata_holds) {
    byte_list file = make(codings[1]), one = make(codings[1]);
    const size_t box = find_box(&one, "jp2c");
    replace_bytes(&file, file.count, 0, one.items + box, one.count - box);
    expect(&file, GPUJ2K_OK, 2, 0);
    memcpy(file.items + one.count + 4, "uuid", 4);
    expect(&file, GPUJ2K_OK, 1, 1);
    store_big_endian(one.items + box, 0, 4);
    replace_bytes(&file, file.count, 0, one.items + box, one.count - box);
    expect(&file, GPUJ2K_OK, 2, 2);
    file.count -= 100;
    expect(&file, GPUJ2K_E_TRUNCATED, 2, 3);
    list_free(&file);
    list_free(&one);
}

static void expect_cuts_to_show(const byte_list *file, size_t row) {
    const size_t first = find_tile_part(file, 0), last = find_last_part(file);
    for (size_t size = first + 2; size < file->count - 2;) {
        const byte_list cut = {file->items, size, 0};
        expect(&cut, GPUJ2K_E_TRUNCATED, 1, row * 100000 + size);
        const bool is_near_edge =
            size < first + 20 || (size + 61 > last && size < last + 20) || size + 70 > file->count;
        size += is_near_edge ? 1 : 61;
    }
}

Test(inspection, finds_every_cut) {
    for (size_t row = 0; row < 2 * COUNT_OF(codings); row++) {
        byte_list file = make_with_quirks(codings[row / 2], row % 2 * OPEN_PART);
        expect_cuts_to_show(&file, row);
        list_free(&file);
    }
}

Test(inspection, finds_a_cut_between_parts_that_are_not_counted) {
    byte_list file =
        make((gpuj2k_coding){.resolutions = 3, .tile_parts = GPUJ2K_PARTS_BY_RESOLUTION});
    for (uint32_t part = 0; part < 3; part++)
        file.items[find_tile_part(&file, part) + 11] = 0;
    file.count -= 2;
    expect(&file, GPUJ2K_OK, 1, 0);
    file.count = find_tile_part(&file, 2);
    expect(&file, GPUJ2K_E_TRUNCATED, 1, 1);
    list_free(&file);
}

Test(inspection, finds_a_cut_that_zeros_or_another_file_have_filled) {
    for (size_t row = 0; row < 2 * COUNT_OF(codings); row++) {
        byte_list file = make(codings[row / 2]), next = make(codings[0]);
        const size_t missing = 30;
        if (row % 2)
            replace_bytes(&file, file.count - missing, missing, next.items, next.count);
        else
            memset(file.items + file.count - missing, 0, missing);
        expect(&file, GPUJ2K_E_TRUNCATED, 1 + row % 2, row);
        picture decoded;
        cr_assert_eq(try_decode(NULL, &file, NULL, &decoded).status, GPUJ2K_E_TRUNCATED, "case %zu",
                     row);
        list_free(&file);
        list_free(&next);
    }
}

Test(inspection, tells_a_cut_box_from_stray_text) {
    byte_list file = make(codings[1]);
    replace_bytes(&file, file.count, 0, "\0\0\0\x0Cxml <a/>", 12);
    expect(&file, GPUJ2K_OK, 1, 0);
    file.count--;
    expect(&file, GPUJ2K_E_TRUNCATED, 1, 1);
    replace_bytes(&file, file.count - 11, 11, "--boundary--", 12);
    expect(&file, GPUJ2K_OK, 1, 2);
    list_free(&file);
}

Test(inspection, of_tile_parts_reads_nothing_more_of_an_ordinary_file) {
    for (size_t row = 0; row < COUNT_OF(codings); row++) {
        byte_list file = make(codings[row]);
        const finding found = inspect(&file, GPUJ2K_INSPECT_TILE_PARTS);
        cr_assert(found.status == GPUJ2K_OK && !found.bytes_read && !found.lossless);
        list_free(&file);
    }
}

Test(inspection, calls_a_file_lossless_exactly_if_it_is) {
    uint32_t verdicts[2] = {0};
    for (uint64_t seed = 0; seed < 120; seed++) {
        generator source = {seed};
        gpuj2k_coding coding;
        picture original = random_picture(&source, 70, &coding);
        byte_list file = must_encode(NULL, &original, &coding), cut = {0};
        coding.wavelet = coding.quality ? 0 : GPUJ2K_WAVELET_53;
        coding.target_bytes = file.count * random_between(&source, 50, 99) / 100;
        const bool is_cut = seed % 2 && file.count > 3000 &&
                            try_encode(NULL, &original, &coding, &cut).status == GPUJ2K_OK;
        byte_list other =
            must_transcode(NULL, is_cut ? &cut : &file, ~coding.flags & GPUJ2K_HT, NULL);
        picture decoded = must_decode(NULL, &other, NULL);
        const bool is_exact = !coding.quality && pictures_equal(&original, &decoded);
        const bool verdict = inspect(is_cut ? &cut : &file, GPUJ2K_INSPECT_PACKETS).lossless;
        cr_assert(is_cut ? !verdict || is_exact : verdict == is_exact, "seed %zu", (size_t)seed);
        cr_assert_eq(inspect(&other, GPUJ2K_INSPECT_PACKETS).lossless, verdict, "seed %zu",
                     (size_t)seed);
        verdicts[verdict] += verdict || (is_cut && !coding.quality);
        picture_free(&original);
        picture_free(&decoded);
        list_free(&file);
        list_free(&cut);
        list_free(&other);
    }
    cr_assert(verdicts[false] > 5 && verdicts[true] > 5);
}

Test(inspection, a_last_layer_that_takes_the_rest_is_lossless) {
    const uint64_t caps[] = {900, 2000, 0};
    byte_list file = make((gpuj2k_coding){.layers = 3, .layer_bytes = caps});
    cr_assert(inspect(&file, GPUJ2K_INSPECT_PACKETS).lossless);
    list_free(&file);
}

Test(inspection, one_irreversible_tile_spoils_it) {
    byte_list file = make((gpuj2k_coding){.tile_width = 40, .resolutions = 2});
    uint8_t cod[14];
    memcpy(cod, file.items + find_marker(&file, MARKER_COD), sizeof cod);
    cod[13] = 0;
    const size_t part = find_tile_part(&file, 1);
    add_to_length(&file, part + 6, sizeof cod);
    replace_bytes(&file, part + SOT_BYTES, 0, cod, sizeof cod);
    const finding found = inspect(&file, GPUJ2K_INSPECT_PACKETS);
    cr_assert(found.status == GPUJ2K_OK && !found.lossless);
    list_free(&file);
}

Test(inspection, names_damage_and_wrong_calls) {
    byte_list file = make(codings[0]);
    file.items[find_marker(&file, MARKER_QCD) + 5] = 0;
    const finding found = inspect(&file, GPUJ2K_INSPECT_PACKETS);
    cr_assert(found.status == GPUJ2K_E_CORRUPT && found.codestreams == 1 && !found.lossless);
    gpuj2k_image *image = must_open(&file);
    gpuj2k_inspection inspection = GPUJ2K_INIT(gpuj2k_inspection);
    cr_assert_eq(gpuj2k_inspect(image, 2, &inspection, NULL), GPUJ2K_E_UNSUPPORTED);
    cr_assert_eq(gpuj2k_inspect(image, 0, NULL, NULL), GPUJ2K_E_ARGUMENT);
    cr_assert_eq(gpuj2k_inspect(NULL, 0, &inspection, NULL), GPUJ2K_E_ARGUMENT);
    gpuj2k_close(image);
    list_free(&file);
}
