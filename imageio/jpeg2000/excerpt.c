#include "imageio/jpeg2000/excerpt.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

/* ---- Spellings ------------------------------------------------------------------------------ */

static bool take(const char **text, const char *word) {
    const bool is_there = !strncasecmp(*text, word, strlen(word));
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

/* Digits, whatever the locale, with a fraction only in a percentage. */
static bool take_decimal(const char **text, bool may_have_fraction, double *number) {
    const char *start = *text;
    double divisor = 1;
    for (*number = 0; isdigit((unsigned char)**text); ++*text)
        *number = *number * 10 + (**text - '0');
    const bool has_point = may_have_fraction && take(text, ".");
    for (start += has_point; has_point && isdigit((unsigned char)**text); ++*text) {
        *number = *number * 10 + (**text - '0');
        divisor *= 10;
    }
    *number /= divisor;
    return *text > start && *number <= UINT32_MAX;
}

bool excerpt_read_region(excerpt *asked, const char *text) {
    asked->region = take(&text, "full")     ? REGION_FULL
                    : take(&text, "square") ? REGION_SQUARE
                    : take(&text, "pct:")   ? REGION_PERCENT
                                            : REGION_PIXELS;
    if (asked->region == REGION_FULL || asked->region == REGION_SQUARE)
        return !*text;
    double *const numbers[] = {asked->corner, asked->corner + 1, asked->extent, asked->extent + 1};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if ((i && !take(&text, ",")) ||
            !take_decimal(&text, asked->region == REGION_PERCENT, numbers[i]))
            return false;
    return !*text && asked->extent[0] > 0 && asked->extent[1] > 0;
}

static bool take_side(const char **text, double *side) {
    return !isdigit((unsigned char)**text) || (take_decimal(text, false, side) && *side > 0);
}

bool excerpt_read_size(excerpt *asked, const char *text) {
    double *sides = asked->sides;
    sides[0] = sides[1] = 0;
    asked->may_enlarge = take(&text, "^");
    asked->size = take(&text, "max") || take(&text, "full") ? SIZE_FULL
                  : take(&text, "pct:")                     ? SIZE_PERCENT
                  : take(&text, "!")                        ? SIZE_WITHIN
                                                            : SIZE_PIXELS;
    if (asked->size == SIZE_FULL)
        return !*text;
    if (asked->size == SIZE_PERCENT)
        return take_decimal(&text, true, sides) && !*text && sides[0] > 0;
    if (!take_side(&text, &sides[0]))
        return false;
    if (take(&text, "x"))
        asked->may_enlarge |= asked->size == SIZE_PIXELS;
    else if (!take(&text, ","))
        return false;
    return take_side(&text, &sides[1]) && !*text &&
           (asked->size == SIZE_WITHIN ? sides[0] > 0 && sides[1] > 0 : sides[0] + sides[1] > 0);
}

/* ---- Pixels --------------------------------------------------------------------------------- */

typedef struct {
    double start, size;
} pixel_span;

/* Both ends of a percentage are rounded, so regions that meet leave no gap and share no pixel. */
static pixel_span span_of(const excerpt *asked, size_t axis, const double image[2]) {
    const double side = image[axis], square = fmin(image[0], image[1]);
    if (asked->region == REGION_FULL)
        return (pixel_span){0, side};
    if (asked->region == REGION_SQUARE)
        return (pixel_span){floor((side - square) / 2), square};
    const double unit = asked->region == REGION_PERCENT ? side / 100 : 1;
    const double start = round(asked->corner[axis] * unit);
    const double end = round((asked->corner[axis] + asked->extent[axis]) * unit);
    return (pixel_span){start, fmin(end, side) - start};
}

/* A side of 0 is left to the codec, which keeps the aspect. */
static void find_size(const excerpt *asked, const double region[2], double size[2]) {
    double scale = asked->sides[0] / 100;
    if (asked->size == SIZE_WITHIN)
        scale = fmin(fmin(asked->sides[0] / region[0], asked->sides[1] / region[1]),
                     asked->may_enlarge ? INFINITY : 1);
    for (size_t axis = 0; axis < 2; axis++)
        size[axis] =
            asked->size == SIZE_PIXELS ? asked->sides[axis] : fmax(round(region[axis] * scale), 1);
}

static bool apply_size(const excerpt *asked, const double region[2], gpuj2k_view *view,
                       remarks *notes) {
    double size[2];
    find_size(asked, region, size);
    if (!asked->may_enlarge && (size[0] > region[0] || size[1] > region[1]))
        return refuse(
            notes, "the size is larger than the %.0fx%.0f of the region; a ^ before it allows that",
            region[0], region[1]);
    if (size[0] > UINT32_MAX || size[1] > UINT32_MAX)
        return refuse(notes, "the size is larger than any image can be");
    /* A viewer asks for every tile by a size, though at full resolution that is the tile's own. */
    const bool is_unchanged = !view->reduce && !view->filter &&
                              (!size[0] || size[0] == region[0]) &&
                              (!size[1] || size[1] == region[1]);
    view->resize_width = is_unchanged ? 0 : (uint32_t)size[0];
    view->resize_height = is_unchanged ? 0 : (uint32_t)size[1];
    view->resize_flags = is_unchanged ? 0 : view->resize_flags;
    return true;
}

bool excerpt_apply(const excerpt *asked, const gpuj2k_image *image, gpuj2k_view *view,
                   remarks *notes) {
    gpuj2k_info info = GPUJ2K_INIT(gpuj2k_info);
    (void)gpuj2k_get_info(image, &info);
    const double sides[] = {info.width, info.height};
    const pixel_span across = span_of(asked, 0, sides), down = span_of(asked, 1, sides);
    if (across.size < 1 || down.size < 1)
        return refuse(notes, "the region holds no pixel of the image, which is %ux%u", info.width,
                      info.height);
    if (asked->region != REGION_FULL) {
        view->x = (uint32_t)across.start;
        view->y = (uint32_t)down.start;
        view->width = (uint32_t)across.size;
        view->height = (uint32_t)down.size;
    }
    return asked->size == SIZE_FULL ||
           apply_size(asked, (double[]){across.size, down.size}, view, notes);
}
