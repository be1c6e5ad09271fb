#include "container/codestream/segments.h"

static bool has_no_fields(uint32_t code) {
    return code == MARKER_SOT || code == MARKER_SOD || code == MARKER_EOC || code == MARKER_SOC ||
           code == MARKER_EPH || (code >= 0xFF30 && code <= 0xFF3F);
}

static bool header_is_cut(uint64_t end, diagnosis *why) {
    return fail_at(why, GPUJ2K_E_TRUNCATED, end, "the file is truncated inside a header");
}

bool segment_read(source_reader *reader, uint64_t offset, uint64_t end, segment *out,
                  diagnosis *why) {
    if (end - offset < 2)
        return header_is_cut(end, why);
    const uint8_t *start = reader_view(reader, offset, min_u64(4, end - offset), end, NULL, why);
    if (!start)
        return false;
    *out = (segment){(uint32_t)load_big_endian(start, 2), offset, offset + 2, {0}};
    if (out->code < 0xFF01 || out->code == 0xFFFF)
        return fail_at(why, GPUJ2K_E_CORRUPT, offset, "found %04X where a marker must be",
                       out->code);
    if (has_no_fields(out->code))
        return true;
    if (end - offset < 4)
        return header_is_cut(end, why);
    const size_t length = load_big_endian(start + 2, 2);
    if (length < 2)
        return fail_at(why, GPUJ2K_E_CORRUPT, offset, "marker %04X has an impossible length",
                       out->code);
    if (end - offset - 2 < length)
        return header_is_cut(end, why);
    out->end += length;
    out->fields.left = length - 2;
    out->fields.next = reader_view(reader, offset + 4, length - 2, end, NULL, why);
    return out->fields.next != NULL;
}

static bool malformed(const segment *at, const char *what, diagnosis *why) {
    return fail_at(why, GPUJ2K_E_CORRUPT, at->offset, "bad header: %s", what);
}

static bool needs_part_2(const segment *at, const char *what, diagnosis *why) {
    return fail_at(why, GPUJ2K_E_UNSUPPORTED, at->offset,
                   "%s belongs to JPEG 2000 Part 2, which is not supported", what);
}

static bool parse_component_size(segment *siz, component_size *out, diagnosis *why) {
    const uint8_t depth = get_u8(&siz->fields);
    out->bits = (uint8_t)((depth & 0x7F) + 1);
    out->is_signed = depth >> 7;
    out->x_step = get_u8(&siz->fields);
    out->y_step = get_u8(&siz->fields);
    if (!out->x_step || !out->y_step)
        return malformed(siz, "a component's subsampling is 0", why);
    if (out->bits > 38)
        return malformed(siz, "a component is deeper than 38 bits", why);
    return out->bits <= MAX_SAMPLE_BITS ||
           fail_at(why, GPUJ2K_E_UNSUPPORTED, siz->offset,
                   "a component has %u bits; the limit is %d", out->bits, MAX_SAMPLE_BITS);
}

bool parse_image_size(segment *siz, image_size *size, arena *memory, diagnosis *why) {
    field_reader *fields = &siz->fields;
    size->capabilities = get_u16(fields);
    uint32_t *const numbers[] = {&size->area.x1, &size->area.y1,    &size->area.x0,
                                 &size->area.y0, &size->tile_width, &size->tile_height,
                                 &size->tile_x0, &size->tile_y0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = get_u32(fields);
    size->component_count = get_u16(fields);
    if (!size->component_count || size->component_count > MAX_COMPONENTS ||
        fields->left < (size_t)3 * size->component_count)
        return malformed(siz, "SIZ has an impossible number of components", why);
    const char *fault = image_size_finish(size);
    if (fault)
        return malformed(siz, fault, why);
    component_size *components =
        arena_take_zeroed(memory, size->component_count, sizeof *components, why);
    size->components = components;
    for (uint32_t c = 0; components && c < size->component_count; c++)
        if (!parse_component_size(siz, &components[c], why))
            return false;
    return components != NULL;
}

bool parse_non_linearity(segment *nlt, non_linearities *found, const image_size *size,
                         arena *memory, diagnosis *why) {
    const uint32_t component = get_u16(&nlt->fields);
    const uint8_t depth = get_u8(&nlt->fields), type = get_u8(&nlt->fields);
    if (nlt->fields.overrun)
        return malformed(nlt, "a marker segment is too short", why);
    if (type != NLT_NONE && type != NLT_BINARY_COMPLEMENT)
        return needs_part_2(nlt, "a non-linearity other than type 3", why);
    if (component != NLT_ALL_COMPONENTS && component >= size->component_count)
        return malformed(nlt, "a marker segment names a component that does not exist", why);
    if (!found->items)
        found->items =
            arena_take_zeroed(memory, size->component_count + 1, sizeof *found->items, why);
    if (found->items)
        found->items[min_u32(component, size->component_count)] =
            (non_linearity){nlt->offset, true, type == NLT_BINARY_COMPLEMENT, depth};
    return found->items != NULL;
}

/* Type 3 changes only negative samples, so it leaves an unsigned component as it is. */
bool mark_floats(image_size *size, const non_linearities *found, diagnosis *why) {
    component_size *components = (component_size *)size->components; /* parse_image_size's own */
    for (uint32_t c = 0; found->items && c < size->component_count; c++) {
        const non_linearity *own =
            &found->items[found->items[c].is_given ? c : size->component_count];
        const segment at = {.offset = own->offset};
        if (!own->complements)
            continue;
        if (own->depth != depth_code(&components[c]))
            return needs_part_2(&at, "a non-linearity that changes the depth", why);
        if (components[c].is_signed && components[c].bits != 16 && components[c].bits != 32)
            return fail_at(why, GPUJ2K_E_UNSUPPORTED, own->offset,
                           "component %u holds floats of %u bits, and only 16 and 32 are supported",
                           c, components[c].bits);
        components[c].is_float = components[c].is_signed;
    }
    return true;
}

static bool parse_precincts(segment *at, bool are_listed, component_style *style, diagnosis *why) {
    for (uint32_t resolution = 0; resolution <= style->levels; resolution++) {
        const uint8_t sizes = are_listed ? get_u8(&at->fields) : WHOLE_PRECINCT;
        if (resolution && (!(sizes & 0x0F) || !(sizes & 0xF0)))
            return malformed(at, "a precinct above the lowest resolution has a side of 1", why);
        style->precincts[resolution] = sizes;
    }
    return true;
}

/* A segment that is repeated replaces the one before it, in the same memory. */
static void *take_or_reuse(coding_parser *parser, const void *earlier, size_t size,
                           diagnosis *why) {
    return earlier ? memset((void *)earlier, 0, size)
                   : arena_take_zeroed(parser->memory, 1, size, why);
}

static bool parse_style(coding_parser *parser, segment *at, uint32_t flags, component_coding *out,
                        diagnosis *why) {
    component_style *style = take_or_reuse(parser, out->style, sizeof *style, why);
    if (!style)
        return false;
    out->style = style;
    style->levels = get_u8(&at->fields);
    const uint32_t x_shift = get_u8(&at->fields) + 2U, y_shift = get_u8(&at->fields) + 2U;
    style->block_x_shift = (uint8_t)x_shift;
    style->block_y_shift = (uint8_t)y_shift;
    style->block_style = get_u8(&at->fields);
    style->is_reversible = get_u8(&at->fields);
    if (style->is_reversible > 1)
        return needs_part_2(at, "a custom wavelet", why);
    if (style->levels > MAX_LEVELS)
        return malformed(at, "there are more than 32 wavelet levels", why);
    if (x_shift > 10 || y_shift > 10 || x_shift + y_shift > 12)
        return malformed(at, "the code-blocks are too large", why);
    if ((style->block_style & STYLE_MIXED) &&
        (style->block_style & (STYLE_HT | GPUJ2K_BYPASS | GPUJ2K_TERMINATE_ALL)) != STYLE_HT)
        return malformed(at, "the code-block style is a reserved one", why);
    return parse_precincts(at, flags & SCOD_PRECINCTS, style, why);
}

static bool parse_cod(coding_parser *parser, segment *at, diagnosis *why) {
    tile_coding *coding = &parser->coding;
    const uint32_t flags = get_u8(&at->fields);
    coding->uses_sop = flags & SCOD_SOP;
    coding->uses_eph = flags & SCOD_EPH;
    coding->order = get_u8(&at->fields);
    coding->layers = get_u16(&at->fields);
    const uint32_t transform = get_u8(&at->fields);
    coding->uses_colour_transform = transform;
    if (flags > (SCOD_PRECINCTS | SCOD_SOP | SCOD_EPH))
        return needs_part_2(at, "this coding style", why);
    if (transform > 1)
        return needs_part_2(at, "a custom component transform", why);
    if (coding->order > GPUJ2K_CPRL)
        return malformed(at, "the progression order is unknown", why);
    if (!coding->layers)
        return malformed(at, "there are no quality layers", why);
    return parse_style(parser, at, flags, &parser->defaults, why);
}

static bool parse_steps(coding_parser *parser, segment *at, component_coding *out, diagnosis *why) {
    quantisation *steps = take_or_reuse(parser, out->steps, sizeof *steps, why);
    if (!steps)
        return false;
    out->steps = steps;
    const uint8_t style = get_u8(&at->fields);
    steps->style = style & 0x1F;
    steps->guard_bits = style >> 5;
    if (steps->style > QUANTISE_EXPOUNDED)
        return needs_part_2(at, "this quantisation style", why);
    const bool has_mantissas = steps->style != QUANTISE_NONE;
    steps->count = (uint8_t)min_u64(at->fields.left >> has_mantissas, MAX_BANDS);
    for (uint32_t band = 0; band < steps->count; band++)
        steps->steps[band] =
            (uint16_t)(has_mantissas ? get_field(&at->fields, 2)
                                     : get_field(&at->fields, 1) >> 3 << MANTISSA_BITS);
    return steps->count || malformed(at, "there are no quantisation steps", why);
}

static bool parse_roi(segment *at, component_coding *out, diagnosis *why) {
    if (get_u8(&at->fields) != 0)
        return needs_part_2(at, "this kind of region of interest", why);
    out->roi_shift = get_u8(&at->fields);
    return true;
}

static bool parse_exception(coding_parser *parser, segment *at, diagnosis *why) {
    const uint32_t count = parser->size->component_count;
    const uint32_t component = get_field(&at->fields, component_index_bytes(parser->size));
    if (component >= count)
        return malformed(at, "a marker segment names a component that does not exist", why);
    if (!parser->exceptions) {
        parser->has_roi = arena_take_zeroed(parser->memory, count, sizeof(bool), why);
        parser->exceptions =
            arena_take_zeroed(parser->memory, count, sizeof(component_coding), why);
    }
    if (!parser->exceptions || !parser->has_roi)
        return false;
    component_coding *own = &parser->exceptions[component];
    if (at->code == MARKER_COC)
        return parse_style(parser, at, get_u8(&at->fields), own, why);
    if (at->code == MARKER_QCC)
        return parse_steps(parser, at, own, why);
    parser->has_roi[component] = true;
    return parse_roi(at, own, why);
}

static bool parse_changes(coding_parser *parser, segment *at, diagnosis *why) {
    const uint32_t index_bytes = component_index_bytes(parser->size);
    while (at->fields.left) {
        progression change;
        change.first_resolution = get_u8(&at->fields);
        change.first_component = get_field(&at->fields, index_bytes);
        change.end_layer = get_u16(&at->fields);
        change.end_resolution = get_u8(&at->fields);
        change.end_component = get_field(&at->fields, index_bytes);
        change.order = get_u8(&at->fields);
        if (!change.end_component) /* table A.32: 0 stands for the largest count */
            change.end_component = MAX_COMPONENTS;
        if (change.order > GPUJ2K_CPRL)
            return malformed(at, "a progression order in POC is unknown", why);
        if (!list_push(&parser->changes, change))
            return fail_memory(why);
    }
    return true;
}

static bool skip_segment(const coding_parser *parser, const segment *at, diagnosis *why) {
    const bool is_extension =
        (at->code >= 0xFF70 && at->code <= 0xFF79) || at->code == 0xFF5A || at->code == 0xFF5B;
    if (at->code == MARKER_NLT) /* the main header's does not come here */
        return needs_part_2(at, "a tile's own non-linearity", why);
    if (is_extension && (parser->size->capabilities & CAPABILITY_EXTENSIONS))
        return needs_part_2(at, "an extension marker in this file", why);
    if (at->code == MARKER_SOC || at->code == MARKER_SIZ || at->code == MARKER_SOT ||
        at->code == MARKER_SOD || at->code == MARKER_EOC)
        return fail_at(why, GPUJ2K_E_CORRUPT, at->offset, "marker %04X is out of place", at->code);
    const bool is_informative = at->code == MARKER_COM || at->code == MARKER_CRG ||
                                at->code == MARKER_PLM || at->code == MARKER_CPF ||
                                at->code == MARKER_PRF || has_no_fields(at->code);
    if (!is_informative)
        why->warnings |= GPUJ2K_W_UNKNOWN_MARKER;
    return true;
}

static bool dispatch(coding_parser *parser, segment *next, diagnosis *why) {
    switch (next->code) {
    case MARKER_COD:
        return parse_cod(parser, next, why);
    case MARKER_QCD:
        return parse_steps(parser, next, &parser->defaults, why);
    case MARKER_COC:
    case MARKER_QCC:
    case MARKER_RGN:
        return parse_exception(parser, next, why);
    case MARKER_POC:
        return parse_changes(parser, next, why);
    default:
        return skip_segment(parser, next, why);
    }
}

bool parse_coding_segment(coding_parser *parser, segment *next, diagnosis *why) {
    return dispatch(parser, next, why) &&
           (!next->fields.overrun || malformed(next, "a marker segment is too short", why));
}

static component_coding resolve(const coding_parser *parser, uint32_t component) {
    const component_coding none = {0};
    component_coding coding =
        parser->coding.components ? parser->coding.components[component] : none;
    const component_coding *ranks[] = {&parser->defaults,
                                       parser->exceptions ? &parser->exceptions[component] : &none};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        coding.style = ranks[i]->style ? ranks[i]->style : coding.style;
        coding.steps = ranks[i]->steps ? ranks[i]->steps : coding.steps;
    }
    if (parser->exceptions && parser->has_roi[component])
        coding.roi_shift = parser->exceptions[component].roi_shift;
    return coding;
}

static bool resolve_components(coding_parser *parser, diagnosis *why) {
    if (!parser->coding.components && (!parser->defaults.style || !parser->defaults.steps))
        return fail(why, GPUJ2K_E_CORRUPT, "the main header has no %s marker",
                    parser->defaults.style ? "QCD" : "COD");
    if (!parser->defaults.style && !parser->defaults.steps && !parser->exceptions)
        return true;
    const uint32_t count = parser->size->component_count;
    component_coding *components =
        arena_take_zeroed(parser->memory, count, sizeof *components, why);
    if (!components)
        return false;
    for (uint32_t c = 0; c < count; c++)
        components[c] = resolve(parser, c);
    parser->coding.components = components;
    return true;
}

static bool keep_changes(coding_parser *parser, diagnosis *why) {
    const size_t size = parser->changes.count * sizeof(progression);
    progression *kept = size ? arena_take(parser->memory, size, why) : NULL;
    if (kept) {
        parser->coding.changes = memcpy(kept, parser->changes.items, size);
        parser->coding.change_count = (uint32_t)parser->changes.count;
    }
    return kept || !size;
}

bool coding_parser_finish(coding_parser *parser, tile_coding *out, diagnosis *why) {
    const bool done = !failed(why) && resolve_components(parser, why) && keep_changes(parser, why);
    list_free(&parser->changes);
    if (parser->coding.uses_colour_transform && !has_colour_triple(parser->size)) {
        parser->coding.uses_colour_transform = false;
        why->warnings |= GPUJ2K_W_COLOUR_TRANSFORM_IGNORED;
    }
    *out = parser->coding;
    return done;
}

bool indexed_add(indexed_segments *set, segment *next, diagnosis *why) {
    const uint32_t index = get_u8(&next->fields);
    return (list_push(&set->entries, (indexed_entry){index, set->bytes.count, next->fields.left}) &&
            list_append(&set->bytes, next->fields.next, next->fields.left)) ||
           fail_memory(why);
}

static int compare_entries(const void *first, const void *second) {
    const indexed_entry *a = first, *b = second;
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

void indexed_sort(indexed_segments *set) {
    /* Beyond 256 segments the one-byte index has wrapped, and the file's order is all there is. */
    if (set->entries.count > 1 && set->entries.count <= 256)
        qsort(set->entries.items, set->entries.count, sizeof(indexed_entry), compare_entries);
}

bool indexed_join(indexed_segments *set, byte_list *joined, diagnosis *why) {
    indexed_sort(set);
    for (size_t i = 0; i < set->entries.count; i++) {
        const indexed_entry entry = set->entries.items[i];
        if (!list_append(joined, set->bytes.items + entry.start, entry.size))
            return fail_memory(why);
    }
    set->entries.count = set->bytes.count = 0;
    return true;
}

void indexed_free(indexed_segments *set) {
    list_free(&set->bytes);
    list_free(&set->entries);
}
