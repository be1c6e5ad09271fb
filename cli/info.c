/* The headers of a file as a JSON object, which is printed as it is or as a table. */
#include "cli/commands.h"
#include "cli/messages/text.h"
#include "imageio/jpeg2000/boxes.h"
#include "imageio/jpeg2000/embedded.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_number(cJSON *object, const char *key, uint64_t number) {
    (void)cJSON_AddNumberToObject(object, key, (double)number);
}

static void add_size(cJSON *object, const char *key, uint64_t width, uint64_t height) {
    char text[48];
    (void)snprintf(text, sizeof text, "%jux%ju", (uintmax_t)width, (uintmax_t)height);
    json_add_text(object, key, text);
}

static void add_pair(cJSON *object, const char *key, double across, double down) {
    if (across > 0 || down > 0)
        json_add(object, key, cJSON_CreateDoubleArray((double[]){across, down}, 2));
}

#define NAME_OF(value, ...) name_among(value, (const char *const[]){__VA_ARGS__, NULL})
static const char *name_among(uint32_t value, const char *const *names) {
    for (; value && *names; value--)
        names++;
    return *names ? *names : "unknown";
}

static void add_bit_names(cJSON *object, const char *key, uint32_t bits, const char *const *names) {
    cJSON *list = cJSON_AddArrayToObject(object, key);
    for (; *names; names++, bits >>= 1)
        if (bits & 1)
            json_add(list, NULL, cJSON_CreateString(*names));
}

static void add_planes(cJSON *root, const char *key, const gpuj2k_image *image, uint32_t flags) {
    const gpuj2k_view view = {.struct_size = sizeof view, .flags = flags};
    cJSON *list = cJSON_AddArrayToObject(root, key);
    gpuj2k_plane plane = GPUJ2K_INIT(gpuj2k_plane);
    for (uint32_t c = 0; gpuj2k_get_plane(image, &view, c, &plane) == GPUJ2K_OK; c++) {
        cJSON *item = json_append_object(list);
        add_number(item, "bits", plane.bits);
        (void)cJSON_AddBoolToObject(item, "signed", sample_type_is_signed(plane.sample_type));
        if (sample_type_is_float(plane.sample_type))
            (void)cJSON_AddBoolToObject(item, "float", true);
        add_number(item, "width", plane.width);
        add_number(item, "height", plane.height);
        add_size(item, "subsampling", plane.x_subsampling, plane.y_subsampling);
        if (plane.alpha)
            json_add_text(item, "alpha", NAME_OF(plane.alpha, "", "straight", "premultiplied"));
    }
}

static void add_colour(cJSON *root, const gpuj2k_image *image, const gpuj2k_info *info) {
    gpuj2k_pixels shape = GPUJ2K_INIT(gpuj2k_pixels);
    const gpuj2k_view corner = {.struct_size = sizeof corner, .width = 1, .height = 1};
    if (gpuj2k_get_shape(image, NULL, &shape, NULL) !=
        GPUJ2K_OK) /* the whole may be over a limit */
        (void)gpuj2k_get_shape(image, &corner, &shape, NULL);
    json_add_text(root, "colour_space",
                  NAME_OF(shape.colour_space, "unknown", "sRGB", "grey", "sYCC", "ICC", "CMYK",
                          "other", "Rec. 709"));
    if (shape.colour_space == GPUJ2K_COLOUR_OTHER)
        add_number(root, "enumerated_colour_space", info->enumerated_colour_space);
    if (info->palette_entries)
        add_number(root, "palette_entries", info->palette_entries);
    if (info->palette_entries || shape.alpha)
        add_planes(root, "channels", image, 0);
}

/* By the name of the preset that writes it. */
static void add_profile(cJSON *root, uint32_t capabilities) {
    const bool is_imf = GPUJ2K_IS_IMF(capabilities);
    const uint32_t profile = is_imf ? GPUJ2K_IMF_PROFILE(capabilities) : capabilities;
    gpuj2k_preset each = GPUJ2K_INIT(gpuj2k_preset);
    for (uint32_t i = 0; profile && gpuj2k_get_preset(i, &each) == GPUJ2K_OK; i++) {
        gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
        (void)gpuj2k_preset_apply(each.name, &coding, NULL);
        if (coding.profile == profile)
            json_add_text(root, "profile", each.name);
    }
    if (is_imf) {
        add_number(root, "main_level", GPUJ2K_IMF_MAIN_LEVEL(capabilities));
        add_number(root, "sub_level", GPUJ2K_IMF_SUB_LEVEL(capabilities));
    }
}

static void add_coding(cJSON *root, const gpuj2k_coding *coding, const gpuj2k_info *info,
                       bool is_lossless) {
    static const char *const styles[] = {"bypass", "reset",  "termall", "causal",
                                         "pterm",  "segsym", NULL};
    static const char *const markers[] = {"SOP", "EPH", "PLT", "TLM", NULL};
    (void)cJSON_AddBoolToObject(root, "ht", (coding->flags & GPUJ2K_HT) != 0);
    (void)cJSON_AddBoolToObject(root, "lossless", is_lossless);
    (void)cJSON_AddBoolToObject(root, "reversible", info->reversible != 0);
    json_add_text(root, "wavelet", coding->wavelet == GPUJ2K_WAVELET_53 ? "5/3" : "9/7");
    add_number(root, "levels", coding->resolutions - 1);
    add_number(root, "layers", coding->layers);
    (void)cJSON_AddBoolToObject(root, "mct", !(coding->flags & GPUJ2K_NO_COLOUR_TRANSFORM));
    add_number(root, "guard_bits", coding->guard_bits);
    add_size(root, "block", coding->block_width, coding->block_height);
    add_bit_names(root, "block_style", coding->block_style, styles);
    add_size(root, "tile", coding->tile_width, coding->tile_height);
    add_size(root, "tile_grid", info->tiles_across, info->tiles_down);
    add_pair(root, "origin", coding->x_origin, coding->y_origin);
    add_pair(root, "tile_origin", coding->tile_x_origin, coding->tile_y_origin);
    cJSON *precincts = cJSON_AddArrayToObject(root, "precincts");
    for (uint32_t i = 0; i < coding->precinct_count; i++)
        add_size(precincts, NULL, coding->precinct_widths[i], coding->precinct_heights[i]);
    json_add_text(root, "order", NAME_OF(coding->order, "LRCP", "RLCP", "RPCL", "PCRL", "CPRL"));
    json_add_text(root, "tile_parts", NAME_OF(coding->tile_parts, "none", "R", "L", "C"));
    add_bit_names(root, "markers", coding->flags / GPUJ2K_SOP, markers);
    add_number(root, "capabilities", info->capabilities);
    add_profile(root, info->capabilities);
}

static void add_box(cJSON *list, const gpuj2k_box *box) {
    cJSON *item = json_append_object(list);
    json_add(item, "type", json_text(box->type, sizeof box->type));
    add_number(item, "depth", box->depth);
    add_number(item, "offset", box->offset);
    add_number(item, "bytes", box->size);
    if (box_purpose(box))
        json_add_text(item, "holds", box_purpose(box));
    if (box->data && (!memcmp(box->type, "xml ", 4) || !memcmp(box->type, "lbl ", 4)))
        json_add(item, "text", json_text(box->data, box->size));
}

static void add_metadata(cJSON *root, const gpuj2k_image *image, const gpuj2k_info *info) {
    gpuj2k_metadata metadata = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(image, &metadata);
    if (metadata.icc_size)
        add_number(root, "icc_bytes", metadata.icc_size);
    add_pair(root, "capture_pixels_per_metre", metadata.capture_x, metadata.capture_y);
    add_pair(root, "display_pixels_per_metre", metadata.display_x, metadata.display_y);
    cJSON *comments = cJSON_AddArrayToObject(root, "comments");
    for (uint32_t i = 0; i < info->comment_count; i++) {
        gpuj2k_comment comment = GPUJ2K_INIT(gpuj2k_comment);
        if (gpuj2k_get_comment(image, i, &comment) == GPUJ2K_OK && comment.is_text)
            json_add(comments, NULL, json_text(comment.data, comment.size));
    }
    cJSON *boxes = cJSON_AddArrayToObject(root, "boxes");
    for (uint32_t i = 0; i < metadata.box_count; i++)
        add_box(boxes, &metadata.boxes[i]);
}

/* Even if only EOC is gone, which decoding forgives. */
static bool has_cut_box(const coded_file *coded) {
    gpuj2k_metadata stored = GPUJ2K_INIT(gpuj2k_metadata);
    (void)gpuj2k_get_metadata(coded->image, &stored);
    const uint8_t *end = coded->file.data + coded->file.size;
    if (!stored.box_count || (end[-2] == 0xFF && end[-1] == 0xD9))
        return false;
    const uint64_t offset = stored.boxes[stored.box_count - 1].offset;
    uint32_t length;
    memcpy(&length, coded->file.data + offset, sizeof length);
    return offset + be32toh(length) > coded->file.size;
}

/* A file that is cut or damaged is still described, as far as its headers go. */
static bool describe(cJSON *root, const coded_file *coded, remarks *notes) {
    gpuj2k_inspection found = GPUJ2K_INIT(gpuj2k_inspection);
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
    (void)gpuj2k_get_info(coded->image, &info);
    (void)gpuj2k_get_coding(coded->image, &coding);
    /* Only the packets can show that a reversible file was cut to a size. */
    (void)gpuj2k_inspect(coded->image,
                         info.reversible ? GPUJ2K_INSPECT_PACKETS : GPUJ2K_INSPECT_TILE_PARTS,
                         &found, &report);
    json_add(root, "format",
             info.brand[0] ? json_text(info.brand, sizeof info.brand - (info.brand[3] == ' '))
                           : cJSON_CreateString("codestream"));
    add_number(root, "bytes", coded->file.size);
    add_number(root, "codestreams", found.codestreams);
    add_number(root, "width", info.width);
    add_number(root, "height", info.height);
    add_planes(root, "components", coded->image, GPUJ2K_RAW_COMPONENTS);
    add_colour(root, coded->image, &info);
    add_coding(root, &coding, &info, found.lossless);
    add_metadata(root, coded->image, &info);
    note_library_warnings(notes, info.warnings);
    return note_report(notes, &report) &&
           (!has_cut_box(coded) ||
            refuse(notes, "the file is truncated: its last box passes its end"));
}

static bool show_file(const settings *asked, const gpuj2k_codec *codec, const char *path) {
    remarks notes = {0};
    coded_file coded = {0};
    cJSON *root = cJSON_CreateObject();
    json_add_text(root, "file", path);
    const bool is_open = input_open(path, asked->memory_limit, &coded.file, &notes) &&
                         coded_open(&coded, codec, &notes);
    const bool worked = is_open && describe(root, &coded, &notes);
    if (!worked)
        tell_remarks(path, &notes, true);
    coded_close(&coded);
    add_remarks_to_json(root, &notes);
    if (asked->json)
        json_print(root);
    else if (is_open)
        table_print(root);
    else
        cJSON_Delete(root);
    return worked;
}

/* A terminal gets no control character but the ends of lines. */
static void print_contents(const blob *contents) {
    if (!isatty(STDOUT_FILENO)) {
        (void)fwrite(contents->data, 1, contents->size, stdout);
        return;
    }
    for (const char *at = (char *)contents->data, *end = at + contents->size; at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        const size_t length = (size_t)((line_end ? line_end : end) - at);
        cJSON *line = json_text(at, length);
        print_escaped(stdout, line ? line->valuestring : "");
        cJSON_Delete(line);
        (void)putchar('\n');
        at += length + (line_end != NULL);
    }
}

static bool show_box(const settings *asked, const gpuj2k_codec *codec, const char *path) {
    remarks notes = {0};
    coded_file coded = {0};
    blob contents = {0};
    const bool worked = input_open(path, asked->memory_limit, &coded.file, &notes) &&
                        coded_open(&coded, codec, &notes) &&
                        find_embedded(&coded, asked->box, &contents, &notes);
    if (worked)
        print_contents(&contents);
    tell_remarks(path, &notes, true);
    coded_close(&coded);
    return worked;
}

int run_info(const settings *asked) {
    if (asked->has_preset) {
        print_preset(asked);
        return EXIT_SUCCESS;
    }
    gpuj2k_config config = asked->config;
    config.backend = GPUJ2K_CPU;
    gpuj2k_codec *codec = codec_start(&config);
    if (!codec)
        return EXIT_FAILURE;
    bool worked = true;
    for (size_t i = 0; i < asked->name_count; i++) {
        if (i && !asked->json)
            (void)putchar('\n');
        worked = (asked->box ? show_box : show_file)(asked, codec, asked->names[i]) && worked;
    }
    codec_end(codec);
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
