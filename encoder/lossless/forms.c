#include "encoder/lossless/forms.h"

#include "encoder/rate/steps.h"

typedef enum { MOVE_LEVELS, MOVE_NO_COLOUR_TRANSFORM, MOVE_STYLE, MOVE_BLOCK_WIDTH } move_kind;

typedef struct {
    uint32_t effort; /* the least that makes it */
    move_kind kind;
    uint32_t value;
    bool follows_win; /* it goes further than the move before it, and only if that one was kept */
} form_move;

/* The other block styles only add bytes, and so do smaller blocks. */
static const form_move moves[] = {{2, MOVE_LEVELS, 1, false},
                                  {2, MOVE_LEVELS, 0, true},
                                  {2, MOVE_LEVELS, 3, false},
                                  {2, MOVE_NO_COLOUR_TRANSFORM, 0, false},
                                  {2, MOVE_STYLE, GPUJ2K_BYPASS, false},
                                  {3, MOVE_LEVELS, 0, false},
                                  {3, MOVE_LEVELS, 2, false},
                                  {3, MOVE_LEVELS, 4, false},
                                  {3, MOVE_LEVELS, 6, false},
                                  {3, MOVE_LEVELS, 7, true},
                                  {3, MOVE_BLOCK_WIDTH, 128, false},
                                  {3, MOVE_BLOCK_WIDTH, 256, true},
                                  {3, MOVE_BLOCK_WIDTH, 32, false},
                                  {3, MOVE_BLOCK_WIDTH, 16, true},
                                  {3, MOVE_STYLE, GPUJ2K_RESET, false}};

enum {
    BLOCK_AREA_SHIFT = 12, /* the largest that the standard allows */
    /* Fewer levels take reduced resolutions away, and oblong blocks are slower to decode. Either
     * must save one byte in this many. */
    WORTHWHILE_SAVING = 1000
};

/* Such a file is meant to be read at reduced resolutions, or its options count the levels. */
static bool is_organised_by_resolution(const gpuj2k_coding *coding) {
    return coding->order == GPUJ2K_RLCP || coding->order == GPUJ2K_RPCL || coding->precinct_count ||
           coding->progression_count || coding->tile_parts == GPUJ2K_PARTS_BY_RESOLUTION;
}

/* The early layers of a file would be far worse with few levels or with no colour transform. */
uint32_t lossless_open_choices(const encode_parameters *parameters, const gpuj2k_coding *coding) {
    if (parameters->effort < 2 || !parameters->is_reversible || parameters->goal.has_targets ||
        parameters->max_error || coding->profile || coding->layer_planes ||
        (coding->flags & GPUJ2K_FIXED_STEPS))
        return 0;
    const bool has_one_layer = parameters->file.coding.layers == 1;
    uint32_t open = 0;
    if (has_one_layer && !coding->resolutions && !is_organised_by_resolution(coding))
        open |= OPEN_LEVELS;
    if (has_one_layer && parameters->file.coding.uses_colour_transform &&
        !(coding->flags & GPUJ2K_FIXED_COLOUR_TRANSFORM))
        open |= OPEN_COLOUR_TRANSFORM;
    if (!coding->block_width && !coding->block_height && !coding->block_style)
        open |= OPEN_BLOCKS;
    return open;
}

form_search form_search_start(const encode_parameters *usual) {
    const component_style *style = usual->file.coding.components[0].style;
    const lossless_form form = {style->levels, style->block_x_shift, style->block_y_shift,
                                style->block_style, usual->file.coding.uses_colour_transform};
    return (form_search){usual, form, form, .tried_levels = 1ULL << form.levels};
}

/* With more, the lowest resolution of a tile would be less than a pixel across. */
static uint32_t most_levels(const image_size *size) {
    return bit_length(min_u32(min_u32(size->tile_width, rect_width(size->area)),
                              min_u32(size->tile_height, rect_height(size->area)))) -
           1;
}

/* False if the move is not open, or leads to nothing new. */
static bool make_move(form_search *search, const form_move *move) {
    const encode_parameters *usual = search->usual;
    lossless_form *form = &search->tried;
    *form = search->best;
    switch (move->kind) {
    case MOVE_LEVELS: {
        const bool is_new = !(search->tried_levels >> move->value & 1);
        search->tried_levels |= 1ULL << move->value;
        form->levels = (uint8_t)move->value;
        return (usual->open_choices & OPEN_LEVELS) && is_new &&
               move->value <= most_levels(&usual->file.size);
    }
    case MOVE_NO_COLOUR_TRANSFORM:
        form->uses_colour_transform = false;
        return usual->open_choices & OPEN_COLOUR_TRANSFORM;
    case MOVE_STYLE:
        form->block_style |= (uint8_t)move->value;
        /* OpenJPEG misreads the bypass in a raised component. */
        return (usual->open_choices & OPEN_BLOCKS) && !usual->is_ht &&
               !(usual->raised_planes && move->value == GPUJ2K_BYPASS);
    case MOVE_BLOCK_WIDTH:
        form->block_x_shift = (uint8_t)lowest_bit(move->value);
        form->block_y_shift = (uint8_t)(BLOCK_AREA_SHIFT - form->block_x_shift);
        return usual->open_choices & OPEN_BLOCKS;
    }
    return false;
}

static bool is_better(const form_search *search, uint64_t bytes) {
    const bool has_drawback = search->tried.levels < search->best.levels ||
                              search->tried.block_x_shift != search->best.block_x_shift;
    return bytes < search->best_bytes - (has_drawback ? search->best_bytes / WORTHWHILE_SAVING : 0);
}

bool form_search_go_on(form_search *search, uint64_t bytes) {
    search->has_won = !search->best_bytes || is_better(search, bytes);
    if (search->has_won) {
        search->best = search->tried;
        search->best_bytes = bytes;
    }
    while (search->next_move < COUNT_OF(moves)) {
        const form_move *move = &moves[search->next_move++];
        if (move->effort <= search->usual->effort && (search->has_won || !move->follows_win) &&
            make_move(search, move))
            return true;
        search->has_won = false;
    }
    return false;
}

bool form_apply(encode_parameters *parameters, lossless_form form, arena *memory, diagnosis *why) {
    component_style *style = arena_take(memory, sizeof *style, why);
    if (!style)
        return false;
    *style = *parameters->file.coding.components[0].style;
    /* The levels are open only where no resolution has precincts. */
    for (uint32_t r = style->levels; r < form.levels; r++)
        style->precincts[r + 1] = style->precincts[r];
    style->levels = form.levels;
    style->block_x_shift = form.block_x_shift;
    style->block_y_shift = form.block_y_shift;
    style->block_style = form.block_style;
    parameters->file.coding.uses_colour_transform = form.uses_colour_transform;
    const gpuj2k_coding steps = {.flags = parameters->guard_bits ? 0 : GPUJ2K_NO_GUARD_BITS,
                                 .guard_bits = parameters->guard_bits};
    return steps_choose(parameters, &steps, style, memory, why);
}
