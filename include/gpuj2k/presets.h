/* Named sets of coding options, such as "archive". The rules of gpuj2k.h hold here too.
 *
 *     gpuj2k_coding coding = GPUJ2K_INIT(gpuj2k_coding);
 *     gpuj2k_preset_apply("cinema2k", &coding, &report);
 *     coding.target_bytes = 500000;                                  (any options of your own)
 *     gpuj2k_preset_fit("cinema2k", 48, &pixels, &coding, &report);  (on a copy for each image)
 */
#ifndef GPUJ2K_PRESETS_H
#define GPUJ2K_PRESETS_H

#include "gpuj2k.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpuj2k_preset_flags {
    GPUJ2K_PRESET_USUALLY_BARE = 1 << 0, /* its trade keeps codestreams with no boxes */
    GPUJ2K_PRESET_ALWAYS_BARE = 1 << 1,  /* GPUJ2K_BOXED is refused */
    GPUJ2K_PRESET_FOR_MAPS = 1 << 2      /* its files should state their position as GMLJP2 too */
} gpuj2k_preset_flags;

/* What a preset's specification asks of a file, and no coding option can bring about. */
typedef enum gpuj2k_preset_needs {
    GPUJ2K_NEEDS_JP2 = 1 << 0,  /* not JPH, JPX or a bare codestream */
    GPUJ2K_NEEDS_GREY = 1 << 1, /* one channel */
    GPUJ2K_NEEDS_RGB = 1 << 2,
    GPUJ2K_NEEDS_8_BITS = 1 << 3,
    GPUJ2K_NEEDS_16_BITS = 1 << 4,
    GPUJ2K_NEEDS_ICC = 1 << 5,
    GPUJ2K_NEEDS_RESOLUTION = 1 << 6,      /* of the capture */
    GPUJ2K_NEEDS_XML = 1 << 7,             /* an XML box */
    GPUJ2K_NEEDS_COLOUR_TRANSFORM = 1 << 8 /* if it has three components */
} gpuj2k_preset_needs;

typedef struct gpuj2k_preset { /* what it points to lasts as long as the library */
    uint32_t struct_size;
    uint32_t flags; /* gpuj2k_preset_flags */
    const char *name, *purpose;
    const char *rules; /* what gpuj2k_preset_fit does, in lines of plain sentences; may be empty */
    /* One for each layer, or none. The caller divides the size of each image's samples by them for
     * gpuj2k_coding.layer_bytes, where a last ratio of 1 becomes 0, for all that remains. */
    const double *ratios;
    uint32_t ratio_count;
    uint32_t needs; /* gpuj2k_preset_needs, for the caller to see to */
} gpuj2k_preset;

/* Gives GPUJ2K_E_ARGUMENT past the last one. */
GPUJ2K_API gpuj2k_status gpuj2k_get_preset(uint32_t index, gpuj2k_preset *preset);

/* Sets the options that the preset stands for, and leaves the others as they are. */
GPUJ2K_API gpuj2k_status gpuj2k_preset_apply(const char *name, gpuj2k_coding *coding,
                                             gpuj2k_report *report);

/* Refuses options that break the preset's rules, and sets those that follow from the frame rate
 * (0: the usual one, or none) and from the image's size. With no image, it only checks. An IMF
 * preset needs a rate. Add any levels of your own to the profile first, and it chooses the others.
 */
GPUJ2K_API gpuj2k_status gpuj2k_preset_fit(const char *name, double frame_rate,
                                           const gpuj2k_pixels *image, gpuj2k_coding *coding,
                                           gpuj2k_report *report);

#ifdef __cplusplus
}
#endif
#endif
