#include "transcoder/plan.h"

#include <inttypes.h>

#include "container/boxes/box_writer.h"
#include "encoder/cinema.h"
#include "encoder/options.h"

enum { LARGEST_HT_ROI_SHIFT = 37, PROFILE_BITS = 0x0FFF, HIGHEST_PLAIN_PROFILE = 2 };

static void *keep(const void *from, size_t size, arena *memory, diagnosis *why) {
    void *copy = arena_take(memory, size, why);
    return copy ? memcpy(copy, from, size) : NULL;
}

/* The causal flag stays, because it decides which samples a refinement pass visits. */
static bool convert_component(component_coding *to, const component_coding *from, bool is_ht,
                              arena *memory, diagnosis *why) {
    component_style *style = keep(from->style, sizeof *style, memory, why);
    *to = (component_coding){style, keep(from->steps, sizeof(quantisation), memory, why), 0};
    if (style)
        style->block_style = (style->block_style & GPUJ2K_CAUSAL) | (is_ht ? STYLE_HT : 0);
    return style && to->steps;
}

static bool convert_coding(tile_coding *to, const tile_coding *from, uint32_t count, bool is_ht,
                           arena *memory, diagnosis *why) {
    component_coding *components = arena_take(memory, count * sizeof *components, why);
    *to = (tile_coding){.order = from->order,
                        .layers = 1,
                        .uses_sop = from->uses_sop,
                        .uses_eph = from->uses_eph,
                        .uses_colour_transform = from->uses_colour_transform,
                        .components = components};
    for (uint32_t c = 0; components && c < count; c++) {
        const component_coding *own = &from->components[c];
        if (c && own->style == own[-1].style && own->steps == own[-1].steps)
            components[c] = components[c - 1];
        else if (!convert_component(&components[c], own, is_ht, memory, why))
            return false;
        components[c].roi_shift = own->roi_shift;
        if (is_ht && own->roi_shift > LARGEST_HT_ROI_SHIFT)
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "HTJ2K allows a region-of-interest shift of at most %d, and this is %u",
                        LARGEST_HT_ROI_SHIFT, own->roi_shift);
    }
    return components != NULL;
}

/* A precinct cuts the blocks that are larger than its part of a band (B.7). */
static uint32_t block_shifts(const component_style *style, uint32_t resolution) {
    const uint32_t sides = style->precincts[resolution], halved = resolution > 0;
    return min_u32(style->block_y_shift, (sides >> 4) - halved) << 4 |
           min_u32(style->block_x_shift, (sides & 0xF) - halved);
}

static bool change_precincts(component_style *style, const component_style *old,
                             const gpuj2k_coding *wanted, diagnosis *why) {
    if (!read_precincts(style, wanted, why))
        return false;
    for (uint32_t r = 0; r <= style->levels; r++) {
        const uint32_t shifts = block_shifts(old, r);
        if (block_shifts(style, r) != shifts)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "these precincts would change the %ux%u code-blocks at reduction %u, which "
                        "only encoding can do",
                        1U << (shifts & 0xF), 1U << (shifts >> 4), style->levels - r);
    }
    return true;
}

/* The caller sees only the first component's. If those stay, so do any others that differ. */
static bool keeps_precincts(const transcode_request *asked) {
    const component_style *own = asked->image->stream->coding.components->style;
    component_style wanted = *own;
    return read_precincts(&wanted, &asked->organisation, &(diagnosis){0}) &&
           !memcmp(wanted.precincts, own->precincts, own->levels + 1U);
}

/* A Part 1 file that is only reorganised keeps the symbols by which damage shows. */
uint8_t kept_block_styles(const transcode_request *asked) {
    const bool stays_part_1 = !(asked->flags & GPUJ2K_HT) && !image_is_ht(asked->image);
    return GPUJ2K_CAUSAL | (asked->reorganises && stays_part_1 ? GPUJ2K_SEGMENT_SYMBOLS : 0);
}

static bool plan_coding(tile_coding *to, const tile_coding *from, const transcode_request *asked,
                        arena *memory, diagnosis *why) {
    const gpuj2k_coding *wanted = &asked->organisation;
    const uint32_t count = asked->image->stream->size.component_count;
    if (!convert_coding(to, from, count, asked->flags & GPUJ2K_HT, memory, why))
        return false;
    if (asked->flags & GPUJ2K_KEEP_LAYERS)
        to->layers = from->layers;
    why->warnings |= from->layers > to->layers ? GPUJ2K_W_LAYERS_MERGED : 0;
    if (!asked->reorganises)
        return true;
    to->order = wanted->order;
    to->uses_sop = wanted->flags & GPUJ2K_SOP;
    to->uses_eph = wanted->flags & GPUJ2K_EPH;
    for (uint32_t c = 0; c < count; c++) {
        component_style *style = (component_style *)to->components[c].style; /* the plan's copy */
        const component_style *old = from->components[c].style;
        style->block_style |= old->block_style & kept_block_styles(asked);
        if (!keeps_precincts(asked) && !change_precincts(style, old, wanted, why))
            return false;
    }
    return true;
}

static bool codings_agree(const tile_coding *a, const tile_coding *b, bool with_layers) {
    return a->components == b->components && a->order == b->order &&
           (!with_layers || a->layers == b->layers) && a->uses_sop == b->uses_sop &&
           a->uses_eph == b->uses_eph && a->uses_colour_transform == b->uses_colour_transform;
}

static const tile_coding *plan_tile(file_plan *plan, const transcode_request *asked, uint32_t tile,
                                    arena *memory, diagnosis *why) {
    const gpuj2k_image *image = asked->image;
    arena scratch = {.supplier = &heap_supplier};
    source_reader reader = {.source = &image->source};
    tile_headers headers;
    tile_coding *own = &plan->coding;
    if (tile_headers_read(&headers, image->stream, tile, &reader, &scratch, why) &&
        !codings_agree(&headers.coding, &image->stream->coding,
                       asked->flags & GPUJ2K_KEEP_LAYERS)) {
        own = arena_take(memory, sizeof *own, why);
        if (own && plan_coding(own, &headers.coding, asked, memory, why))
            plan->ht_capabilities =
                ht_capabilities_with(plan->ht_capabilities, &plan->size, own, true);
    }
    plan->has_packet_lengths |= headers.packet_lengths.count > 0;
    tile_headers_free(&headers);
    reader_close(&reader);
    arena_release(&scratch);
    return failed(why) ? NULL : own;
}

/* The Part 1 profile that the source claims, in Rsiz or, if it is HT, in CPF. */
static uint32_t profile_of(const codestream *stream) {
    return stream->size.capabilities & CAPABILITY_HT ? stream->source_profile
                                                     : stream->size.capabilities & PROFILE_BITS;
}

/* Whether the boxes say more than a reader would assume of the bare codestream. */
static bool boxes_matter(const gpuj2k_image *image) {
    const gpuj2k_colour_space space = image->header.colour_space;
    bool matter = space > GPUJ2K_COLOUR_GREY || image->header.metadata.icc_profile;
    for (size_t i = 0; i < image->file.boxes.count; i++)
        matter |= !box_is_any_of(&image->file.boxes.items[i], "jP  ftypjp2hihdrbpcccolrjp2c");
    return matter;
}

/* Without the boxes, these samples would be read as other ones. */
static bool fits_bare_stream(const jp2_header *header, diagnosis *why) {
    for (uint32_t i = 0; i < header->channel_count; i++)
        if (header->channels[i].palette || header->channels[i].component != i)
            return fail(why, GPUJ2K_E_ARGUMENT,
                        "a bare codestream cannot hold this image's %s: write a JP2 or JPH file",
                        header->palette_entries ? "palette" : "order of channels");
    return true;
}

static bool plan_boxes(file_plan *plan, const transcode_request *asked, arena *memory,
                       diagnosis *why) {
    const gpuj2k_image *image = asked->image;
    const bool is_ht = asked->flags & GPUJ2K_HT;
    if (!(asked->flags & GPUJ2K_BOXED)) {
        why->warnings |=
            !asked->replaces_metadata && boxes_matter(image) ? GPUJ2K_W_METADATA_DROPPED : 0;
        return fits_bare_stream(&image->header, why);
    }
    field_writer boxes = {0};
    if (image->file.boxes.count) {
        const box_source source = {&image->file, &image->header, &image->stream->size,
                                   asked->replaces_metadata ? &asked->metadata : NULL};
        copy_boxes(&boxes, &source, is_ht, why);
    } else {
        const gpuj2k_metadata *given = &asked->metadata;
        const gpuj2k_metadata metadata = {.box_count = given->box_count,
                                          .boxes = given->boxes,
                                          .capture_x = given->capture_x,
                                          .capture_y = given->capture_y,
                                          .display_x = given->display_x,
                                          .display_y = given->display_y};
        const box_contents contents = {.size = &plan->size,
                                       .metadata = &metadata,
                                       .is_ht = is_ht,
                                       .is_cinema = is_cinema_profile(profile_of(image->stream))};
        write_boxes(&boxes, &contents, why);
    }
    return plan_keep_boxes(plan, &boxes, memory, why);
}

static uint64_t codestream_bytes(const gpuj2k_image *image) {
    return image->file.codestream.end - image->file.codestream.start;
}

/* The source's cinema profile holds if the file would meet it with Part 1 blocks, in the profile's
 * own tile-parts. A source that is itself over the cap has no profile to keep. */
static bool cinema_holds(const gpuj2k_image *image, const file_plan *plan, arena *memory,
                         diagnosis *why) {
    const tile_coding *tile = planned_coding(plan, 0);
    file_plan part_1 = {
        .size = plan->size, .tile_parts = GPUJ2K_PARTS_BY_COMPONENT, .has_part_lengths = true};
    return tile == &plan->coding && tile->layers == 1 &&
           (image_is_ht(image) || codestream_bytes(image) <= CINEMA_FRAME_BYTES) &&
           convert_coding(&part_1.coding, tile, plan->size.component_count, false, memory, why) &&
           !cinema_fault(&part_1, profile_of(image->stream));
}

/* Profiles 0 and 1 survive fewer layers and a plain block style. Those for broadcast and IMF have
 * caps that depend on a frame rate, which a codestream does not state. An HT file meets no profile,
 * but notes in CPF the one that it has again once it is transcoded back (T.814 A.6). */
static bool plan_profile(file_plan *plan, const gpuj2k_image *image, arena *memory,
                         diagnosis *why) {
    const uint32_t profile = profile_of(image->stream);
    const bool is_cinema = is_cinema_profile(profile);
    if (is_cinema ? !cinema_holds(image, plan, memory, why) : profile > HIGHEST_PLAIN_PROFILE)
        return !failed(why);
    if (plan->size.capabilities & CAPABILITY_HT) {
        plan->source_profile = profile;
        return true;
    }
    plan->size.capabilities = profile;
    if (!is_cinema)
        return true;
    plan->tile_parts = GPUJ2K_PARTS_BY_COMPONENT;
    plan->has_part_lengths = true;
    return cinema_claim(plan, profile, memory, why);
}

static bool is_within_cap(uint64_t bytes, uint64_t cap, const char *what, output_file *file) {
    return bytes <= cap || fail(&file->why, GPUJ2K_E_UNSUPPORTED,
                                "%s would take %" PRIu64 " bytes, but the cap of %s is %" PRIu64,
                                what, bytes, cinema_name(file->plan->size.capabilities), cap);
}

bool keeps_profile_caps(output_file *file, const gpuj2k_image *source) {
    const file_plan *plan = file->plan;
    if (!is_cinema_profile(plan->size.capabilities))
        return true;
    const uint64_t boxes = plan->box_bytes ? plan->box_bytes + CODESTREAM_BOX_HEADER : 0;
    /* A 2K frame that would do for 48 frames a second may be meant for that. */
    const bool suits_48 = plan->size.capabilities == GPUJ2K_PROFILE_CINEMA_2K &&
                          !image_is_ht(source) &&
                          codestream_bytes(source) <= CINEMA_FRAME_BYTES / 2;
    bool keeps =
        is_within_cap(file->size - boxes, CINEMA_FRAME_BYTES >> suits_48, "the frame", file);
    for (uint32_t c = 0; keeps && c < CINEMA_COMPONENTS; c++)
        keeps =
            is_within_cap(file->parts.items[c].length, CINEMA_COMPONENT_BYTES, "a component", file);
    return keeps;
}

bool plan_has_layers(const file_plan *plan) {
    for (uint32_t tile = 0; tile < tile_count(&plan->size); tile++)
        if (planned_coding(plan, tile)->layers > 1)
            return true;
    return false;
}

bool plan_transcoded_file(file_plan *plan, const transcode_request *asked, arena *memory,
                          diagnosis *why) {
    const gpuj2k_image *image = asked->image;
    const codestream *stream = image->stream;
    const bool is_ht = asked->flags & GPUJ2K_HT;
    const gpuj2k_coding *wanted = &asked->organisation;
    *plan = (file_plan){.size = stream->size,
                        .has_part_lengths = stream->has_part_lengths,
                        .comments = stream->comments.items,
                        .comment_count = stream->comments.count,
                        .registration = stream->registration};
    plan->size.capabilities = is_ht ? CAPABILITY_HT : 0;
    for (uint32_t c = 0; c < stream->size.component_count; c++)
        if (is_wide_or_float(&stream->size.components[c]))
            return fail(why, GPUJ2K_E_UNSUPPORTED,
                        "floats, and integers of more than %d bits, cannot be transcoded: decode "
                        "the file and encode it again",
                        MAX_ORDINARY_BITS);
    if (wanted->order > GPUJ2K_CPRL || wanted->tile_parts > GPUJ2K_PARTS_BY_COMPONENT)
        return fail(why, GPUJ2K_E_ARGUMENT, "the order or kind of tile-parts is unknown");
    if (!plan_coding(&plan->coding, &stream->coding, asked, memory, why))
        return false;
    plan->ht_capabilities = ht_capabilities_with(0, &plan->size, &plan->coding, false);
    plan->tile_codings = arena_take(memory, tile_count(&plan->size) * sizeof(void *), why);
    for (uint32_t tile = 0; tile < tile_count(&plan->size); tile++)
        if (!plan->tile_codings ||
            !(plan->tile_codings[tile] = plan_tile(plan, asked, tile, memory, why)))
            return false;
    if (asked->reorganises) {
        plan->tile_parts = wanted->tile_parts;
        plan->has_packet_lengths = wanted->flags & GPUJ2K_PLT;
        plan->has_part_lengths = wanted->flags & GPUJ2K_TLM;
    }
    if (!asked->reorganises && !plan_profile(plan, image, memory, why))
        return false;
    /* In a bare codestream, only the profile says that the colours are X'Y'Z'. */
    if (is_cinema_profile(profile_of(stream)) && !(asked->flags & GPUJ2K_BOXED) &&
        !plan->source_profile && !is_cinema_profile(plan->size.capabilities))
        why->warnings |= GPUJ2K_W_METADATA_DROPPED;
    return (!asked->replaces_metadata ||
            plan_keep_comments(plan, NULL, &asked->metadata, memory, why)) &&
           plan_boxes(plan, asked, memory, why);
}
