/* What a new grid of pixels, or new samples, do to the statements about them. */
#include "imageio/metadata/exif.h"
#include "imageio/metadata/position.h"
#include "imageio/operations/operations.h"

#include <string.h>

static bool is_statistic(const attachment *item, const void *unused) {
    static const char prefix[] = "STATISTICS_"; /* as GDAL names them */
    (void)unused;
    return item->kind == ATTACHED_TEXT && !strncmp(item->name, prefix, sizeof prefix - 1);
}

void forget_statistics(description *picture) { detach_if(picture, is_statistic, NULL); }

void forget_sample_claims(description *picture) {
    forget_statistics(picture);
    exif_forget_shape(&picture->blocks[BLOCK_EXIF]);
}

void regrid(description *picture, grid_axis across, grid_axis down, remarks *notes) {
    picture->capture =
        (pixel_density){picture->capture.x / across.step, picture->capture.y / down.step};
    picture->display =
        (pixel_density){picture->display.x / across.step, picture->display.y / down.step};
    detach(picture, ATTACHED_POSITION_BOX);
    blob *block = &picture->blocks[BLOCK_GEOTIFF];
    const pixel_map maps[] = {{across.start, across.step}, {down.start, down.step}};
    if (block->size && !position_follow_grid(block, maps)) {
        note_loss(notes, "the georeferencing is dropped, as it is damaged");
        *block = (blob){0};
    }
}
