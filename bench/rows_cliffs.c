/* Work that differs a little from a plain row, each with the share of its rate that it should
 * reach. */
#include "bench/ours.h"
#include "bench/rows.h"
#include "gpuj2k/presets.h"

typedef struct {
    const char *name;
    scenario_name plain;
    double least; /* as a share of the plain row's rate */
    const char *preset;
    uint32_t layers, effort;
    bool is_capped, is_transcoding, is_pageable;
} cliff;

static const cliff CLIFFS[] = {
    {"encode-4k-ht-capped", ENCODE_4K_HT, 0.9, .is_capped = true},
    {"encode-4k-ht-effort-2", ENCODE_4K_HT, 0.18, .effort = 2, .is_capped = true},
    {"encode-4k-ht-effort-3", ENCODE_4K_HT, 0.045, .effort = 3, .is_capped = true},
    {"encode-4k-archive", ENCODE_4K, 0.85, .preset = "archive"},
    {"encode-4k-16-layers", ENCODE_4K, 0.85, .layers = 16},
    {"transcode-4k", DECODE_4K, 0.75, .is_transcoding = true},
    {"transcode-ct", DECODE_CT, 0.75, .is_transcoding = true},
    {"transcode-tiles", DECODE_TILES, 0.75, .is_transcoding = true},
    {"decode-4k-ht-pageable", DECODE_4K_HT, 0.75, .is_pageable = true}};

static void run_cliff(session *run, const cliff *edge, phrase name) {
    const scenario *plain = &SCENARIOS[edge->plain];
    scenario varied = *plain;
    varied.is_lossy |= edge->is_capped;
    result_row row = {
        .name = name, .unit = "/s", .beside = phrase_of("%s", plain->name), .least = edge->least};
    workload work = workload_create(run, &varied);
    work.is_transcoding = edge->is_transcoding;
    work.coding.layers = edge->layers;
    work.coding.effort = edge->effort;
    if (edge->preset && gpuj2k_preset_apply(edge->preset, &work.coding, NULL) != GPUJ2K_OK)
        give_up("there is no preset %s", edge->preset);
    row.ours = batch_rate(&work, edge->is_transcoding ? PINNED : DEVICE,
                          edge->is_pageable ? PAGEABLE : PINNED, &row.notes);
    work.row = plain;
    work.is_transcoding = false;
    work.coding = coding_of(run, plain);
    row.theirs = batch_rate(&work, DEVICE, PINNED, &(phrase){0});
    workload_free(&work);
    print_row(run, &row);
}

void run_cliff_rows(session *run) {
    for (const cliff *edge = CLIFFS; edge < CLIFFS + LENGTH_OF(CLIFFS); edge++) {
        const phrase name = phrase_of("cliffs/%s", edge->name);
        if ((edge->is_pageable ? wants_gpu_row(run, name.chars) : wants_row(run, name.chars)) &&
            workload_is_possible(run, &SCENARIOS[edge->plain], name.chars))
            run_cliff(run, edge, name);
    }
}
