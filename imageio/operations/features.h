/* The things that a description may say, and what happens to each when a format cannot hold it. */
#ifndef IMAGEIO_OPERATIONS_FEATURES_H
#define IMAGEIO_OPERATIONS_FEATURES_H

#include "imageio/description/description.h"

typedef enum {
    /* Without these the samples would be read as something else, so the output is refused. */
    FEATURE_COLOUR_MODEL = 1 << 0, /* any but grey and RGB */
    FEATURE_PROFILE = 1 << 1,
    FEATURE_ALPHA = 1 << 2,
    FEATURE_PREMULTIPLIED_ALPHA = 1 << 3,
    FEATURE_BANDS = 1 << 4,
    FEATURE_MASK = 1 << 5,
    FEATURE_NODATA = 1 << 6,
    FEATURE_PALETTE = 1 << 7,
    FEATURE_ORIENTATION = 1 << 8,
    FEATURE_UNREAD_NEEDED = 1 << 9,
    /* The rest get a warning. Stripping keeps these, which help in reading the samples. */
    FEATURE_SCALES = 1 << 10,
    FEATURE_NAMES = 1 << 11,
    FEATURE_MAXIMUM = 1 << 12,
    FEATURE_ASPECT = 1 << 13,
    /* A crop or a smaller copy keeps these as well. */
    FEATURE_RESOLUTION = 1 << 14,
    FEATURE_POSITION = 1 << 15,
    FEATURE_UNREAD_POSITION = 1 << 16,
    /* These may tell of the parts that a crop leaves out, or of who made the picture. */
    FEATURE_XMP = 1 << 17,
    FEATURE_EXIF = 1 << 18,
    FEATURE_IPTC = 1 << 19,
    FEATURE_TEXT = 1 << 20,
    FEATURE_COMMENTS = 1 << 21,
    FEATURE_BOXES = 1 << 22,
    FEATURE_UNREAD = 1 << 23,

    /* No format holds these, since they were not understood. */
    FEATURES_UNREAD = FEATURE_UNREAD_NEEDED | FEATURE_UNREAD_POSITION | FEATURE_UNREAD,
    FEATURES_ESSENTIAL = FEATURE_SCALES - 1,
    FEATURES_OF_STRIPPED = FEATURE_RESOLUTION - 1,
    FEATURES_OF_EXCERPT = FEATURE_XMP - 1,
    FEATURES_ALL = 2 * FEATURE_UNREAD - 1
} feature;

uint32_t features_of(const description *picture);
/* Drops all other features, silently. Those that are channels or a palette cannot be dropped. */
bool keep_features(description *picture, uint32_t kept, remarks *notes);

typedef struct {
    const char *name; /* of the format, for messages */
    uint32_t held;    /* feature bits */
    uint32_t waived;  /* those that the user does not need it to hold */
    bool is_mute;     /* it says nothing of its samples, so it cannot mislead */
    bool is_coded;    /* it is JPEG 2000 */
} format_capacity;

/* The one decision: each feature is carried, or dropped with a warning, or refused. */
bool carry_features(description *picture, const format_capacity *format, remarks *notes);

#endif
