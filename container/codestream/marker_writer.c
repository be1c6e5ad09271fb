#include "container/codestream/marker_writer.h"

enum { CCAP_IRREVERSIBLE = 1 << 5, CCAP_HETEROGENEOUS = 1 << 11, CCAP_ROI = 1 << 12 };
enum { CCAP_SEVERAL_SETS = 1 << 13, CCAP_BOUND = 0x1F };
enum { TLM_ENTRIES = (LONGEST_SEGMENT_FIELDS - 2) / 6 };

size_t begin_segment(field_writer *out, marker code) {
    put_u16(out, code);
    put_u16(out, 0);
    return out->bytes.count - 2;
}

void end_segment(field_writer *out, size_t start) {
    patch_field(out, start, out->bytes.count - start, 2);
}

static uint32_t bound_code(uint32_t planes) {
    return planes <= 27 ? max_u32(planes, 8) - 8 : min_u32(19 + ceil_divide(planes - 27, 4), 31);
}

uint32_t ht_capabilities_with(uint32_t capabilities, const image_size *size,
                              const tile_coding *coding, bool is_tile_coding) {
    uint32_t bound = capabilities & CCAP_BOUND;
    for (uint32_t c = 0; c < size->component_count; c++) {
        const component_coding *component = &coding->components[c];
        const component_style *style = component->style;
        capabilities |= (style->is_reversible ? 0U : CCAP_IRREVERSIBLE) |
                        (component->roi_shift ? CCAP_ROI : 0U);
        for (uint32_t band = 0; band <= 3U * style->levels; band++) {
            const uint32_t resolution = (band + 2) / 3;
            uint16_t step;
            band_step(component->steps, resolution, band ? (band - 1) % 3 + 1 : BAND_LL, &step);
            /* An irreversible band is allowed a plane more for each level below the finest. */
            const uint32_t spare_planes =
                style->is_reversible
                    ? 0
                    : style->levels - min_u32(max_u32(resolution, 1), style->levels);
            const uint32_t planes = band_planes(component, step);
            bound = max_u32(bound, bound_code(planes - min_u32(planes, spare_planes)));
        }
    }
    return (capabilities & ~(uint32_t)CCAP_BOUND) | bound |
           (is_tile_coding ? CCAP_HETEROGENEOUS : 0U);
}

static void write_size(field_writer *out, const image_size *size) {
    const size_t start = begin_segment(out, MARKER_SIZ);
    put_u16(out, size->capabilities);
    const uint32_t numbers[] = {size->area.x1,    size->area.y1,     size->area.x0, size->area.y0,
                                size->tile_width, size->tile_height, size->tile_x0, size->tile_y0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_u32(out, numbers[i]);
    put_u16(out, size->component_count);
    for (uint32_t c = 0; c < size->component_count; c++) {
        put_u8(out, depth_code(&size->components[c]));
        put_u8(out, size->components[c].x_step);
        put_u8(out, size->components[c].y_step);
    }
    end_segment(out, start);
}

static void write_capabilities(field_writer *out, const file_plan *plan) {
    if (!(plan->size.capabilities & CAPABILITY_HT))
        return;
    size_t start = begin_segment(out, MARKER_CAP);
    put_u32(out, CAP_PART_15);
    put_u16(out, plan->ht_capabilities | (plan->has_several_sets ? CCAP_SEVERAL_SETS : 0U));
    end_segment(out, start);
    if (!plan->source_profile)
        return;
    start = begin_segment(out, MARKER_CPF);
    put_u16(out, plan->source_profile + 1);
    end_segment(out, start);
}

static void write_non_linearity(field_writer *out, uint32_t component, const component_size *size) {
    const size_t start = begin_segment(out, MARKER_NLT);
    put_u16(out, component);
    put_u8(out, depth_code(size));
    put_u8(out, NLT_BINARY_COMPLEMENT);
    end_segment(out, start);
}

/* One NLT marks all the components as floats if they are alike. Otherwise each has its own. */
static void write_non_linearities(field_writer *out, const image_size *size) {
    const component_size *components = size->components;
    bool are_alike = true;
    for (uint32_t c = 0; c < size->component_count; c++)
        are_alike &= components[c].is_float && components[c].bits == components[0].bits;
    for (uint32_t c = 0; c < (are_alike ? 1 : size->component_count); c++)
        if (components[c].is_float)
            write_non_linearity(out, are_alike ? NLT_ALL_COMPONENTS : c, &components[c]);
}

static void put_style(field_writer *out, const component_style *style) {
    put_u8(out, style->levels);
    put_u8(out, style->block_x_shift - 2U);
    put_u8(out, style->block_y_shift - 2U);
    put_u8(out, style->block_style);
    put_u8(out, style->is_reversible);
    if (style_has_precincts(style))
        put_bytes(out, style->precincts, style->levels + 1U);
}

static void put_steps(field_writer *out, const quantisation *steps) {
    put_u8(out, (uint32_t)steps->guard_bits << 5 | steps->style);
    for (uint32_t band = 0; band < steps->count; band++) {
        if (steps->style == QUANTISE_NONE)
            put_u8(out, (uint32_t)steps->steps[band] >> MANTISSA_BITS << 3);
        else
            put_u16(out, steps->steps[band]);
    }
}

static void write_defaults(field_writer *out, const tile_coding *coding) {
    const component_coding *first = &coding->components[0];
    size_t start = begin_segment(out, MARKER_COD);
    put_u8(out, (style_has_precincts(first->style) ? SCOD_PRECINCTS : 0U) |
                    (coding->uses_sop ? SCOD_SOP : 0U) | (coding->uses_eph ? SCOD_EPH : 0U));
    put_u8(out, coding->order);
    put_u16(out, coding->layers);
    put_u8(out, coding->uses_colour_transform);
    put_style(out, first->style);
    end_segment(out, start);
    start = begin_segment(out, MARKER_QCD);
    put_steps(out, first->steps);
    end_segment(out, start);
}

static size_t begin_exception(field_writer *out, marker code, const image_size *size,
                              uint32_t component) {
    const size_t start = begin_segment(out, code);
    put_field(out, component, component_index_bytes(size));
    return start;
}

/* COD and QCD describe the first component. `inherited_shift` is the ROI shift without RGN. */
static void write_exceptions(field_writer *out, const image_size *size, const tile_coding *coding,
                             uint32_t component, uint32_t inherited_shift) {
    const component_coding *first = &coding->components[0], *own = &coding->components[component];
    if (!styles_agree(own->style, first->style)) {
        const size_t start = begin_exception(out, MARKER_COC, size, component);
        put_u8(out, style_has_precincts(own->style));
        put_style(out, own->style);
        end_segment(out, start);
    }
    if (!steps_agree(own->steps, first->steps)) {
        const size_t start = begin_exception(out, MARKER_QCC, size, component);
        put_steps(out, own->steps);
        end_segment(out, start);
    }
    if (own->roi_shift != inherited_shift) {
        const size_t start = begin_exception(out, MARKER_RGN, size, component);
        put_u8(out, 0);
        put_u8(out, own->roi_shift);
        end_segment(out, start);
    }
}

static void write_changes(field_writer *out, const image_size *size, const tile_coding *coding) {
    if (!coding->change_count)
        return;
    const size_t start = begin_segment(out, MARKER_POC);
    for (uint32_t i = 0; i < coding->change_count; i++) {
        const progression *change = &coding->changes[i];
        put_u8(out, change->first_resolution);
        put_field(out, change->first_component, component_index_bytes(size));
        put_u16(out, change->end_layer);
        put_u8(out, change->end_resolution);
        put_field(out, change->end_component, component_index_bytes(size));
        put_u8(out, change->order);
    }
    end_segment(out, start);
}

static void write_kept(field_writer *out, marker code, const kept_segment *kept) {
    if (!kept->size)
        return;
    const size_t start = begin_segment(out, code);
    put_bytes(out, kept->fields, kept->size);
    end_segment(out, start);
}

static void write_part_lengths(field_writer *out, const image_size *size, const part_length *parts,
                               size_t count) {
    const uint32_t tile_bytes = tile_count(size) > 255 ? 2 : 1, long_lengths = 0x40;
    for (size_t first = 0; first < count; first += TLM_ENTRIES) {
        const size_t start = begin_segment(out, MARKER_TLM);
        put_u8(out, first / TLM_ENTRIES);
        put_u8(out, long_lengths | tile_bytes << 4);
        for (size_t i = first; i < min_u64(first + TLM_ENTRIES, count); i++) {
            put_field(out, parts ? parts[i].tile : 0, tile_bytes);
            put_u32(out, parts ? parts[i].length : 0);
        }
        end_segment(out, start);
    }
}

void write_file_header(field_writer *out, const file_plan *plan, const part_length *parts,
                       size_t part_count, uint64_t rest) {
    put_bytes(out, plan->boxes, plan->box_bytes);
    const size_t box = out->bytes.count;
    if (plan->box_bytes)
        put_bytes(out, "\0\0\0\0jp2c", CODESTREAM_BOX_HEADER);
    put_u16(out, MARKER_SOC);
    write_size(out, &plan->size);
    write_capabilities(out, plan);
    write_defaults(out, &plan->coding);
    for (uint32_t c = 0; c < plan->size.component_count; c++)
        write_exceptions(out, &plan->size, &plan->coding, c, 0);
    write_non_linearities(out, &plan->size);
    write_changes(out, &plan->size, &plan->coding);
    write_kept(out, MARKER_CRG, &plan->registration);
    for (size_t i = 0; i < plan->comment_count; i++)
        write_kept(out, MARKER_COM, &plan->comments[i]);
    write_part_lengths(out, &plan->size, parts, plan->has_part_lengths ? part_count : 0);
    /* The codestream's box is the last, so past 4 GiB its length may stay 0: to the file's end. */
    const uint64_t box_length = out->bytes.count - box + rest;
    if (plan->box_bytes && box_length <= UINT32_MAX)
        patch_field(out, box, box_length, 4);
}

void write_tile_coding(field_writer *out, const file_plan *plan, const tile_coding *coding) {
    if (coding == &plan->coding)
        return;
    write_defaults(out, coding);
    for (uint32_t c = 0; c < plan->size.component_count; c++)
        write_exceptions(out, &plan->size, coding, c, plan->coding.components[c].roi_shift);
}
