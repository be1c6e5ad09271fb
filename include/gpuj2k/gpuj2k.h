/* libgpuj2k: JPEG 2000 (T.800 Part 1 and T.814 HTJ2K) on CUDA and the CPU.
 *
 * Rules that hold for the whole interface:
 * - A struct starts with its size (see GPUJ2K_INIT) and grows only at the end. Structs are never
 *   nested by value, and in arrays they lie struct_size apart. gpuj2k_plane, gpuj2k_channel,
 *   gpuj2k_box and gpuj2k_comment never grow, so the arrays of them that the library gives can be
 *   indexed as usual.
 * - Zero and NULL mean "default". A non-zero field that this release does not know is refused.
 * - The numbers of all enumerators are pinned.
 * - A report argument may be NULL.
 * - The library never prints, exits or resets a device, and leaves the current device as it was.
 * - Every back end gives the same bytes and the same samples. */
#ifndef GPUJ2K_GPUJ2K_H
#define GPUJ2K_GPUJ2K_H

#include <stddef.h>
#include <stdint.h>

#define GPUJ2K_VERSION_MAJOR 0
#define GPUJ2K_VERSION_MINOR 1
#define GPUJ2K_VERSION_PATCH 0

#define GPUJ2K_API __attribute__((visibility("default")))

/* A struct with every field at its default: gpuj2k_view view = GPUJ2K_INIT(gpuj2k_view); */
#ifdef __cplusplus
extern "C++" template <typename Struct> inline Struct gpuj2k_defaults() {
    Struct value{};
    value.struct_size = sizeof(Struct);
    return value;
}
#define GPUJ2K_INIT(type) gpuj2k_defaults<type>()
extern "C" {
#else
#define GPUJ2K_INIT(type) ((type){.struct_size = sizeof(type)})
#endif

/* ---- Outcomes ------------------------------------------------------------------------------- */

/* negative: failed; positive: not an error, but look */
typedef enum gpuj2k_status {
    GPUJ2K_OK = 0,
    GPUJ2K_PARTIAL = 1,        /* data was missing or damaged, and the view accepts that */
    GPUJ2K_PENDING = 2,        /* the batch, or the job, has not ended yet */
    GPUJ2K_E_ARGUMENT = -1,    /* the call itself is wrong */
    GPUJ2K_E_CORRUPT = -2,     /* the input breaks the standard */
    GPUJ2K_E_TRUNCATED = -3,   /* the input ends before data that the request needs */
    GPUJ2K_E_UNSUPPORTED = -4, /* legal, but not something this library does */
    GPUJ2K_E_LIMIT = -5,       /* over a limit of gpuj2k_config; see gpuj2k_report.limit */
    GPUJ2K_E_MEMORY = -6,
    GPUJ2K_E_CAPACITY = -7, /* the sink is too small; see gpuj2k_report.bytes */
    GPUJ2K_E_IO = -8,       /* a read or write callback failed */
    GPUJ2K_E_DEVICE = -9,   /* no usable GPU, or a CUDA call failed */
    GPUJ2K_E_INTERNAL = -10,
    GPUJ2K_E_CANCELLED = -11
} gpuj2k_status;

/* bits; gpuj2k_warning_text describes each */
typedef enum gpuj2k_warning {
    GPUJ2K_W_MISSING_EOC = 1 << 0,
    GPUJ2K_W_STRAY_BYTES = 1 << 1,
    GPUJ2K_W_TILE_PART_COUNT = 1 << 2,
    GPUJ2K_W_HEADER_MISMATCH = 1 << 3,
    GPUJ2K_W_COLOUR_TRANSFORM_IGNORED = 1 << 4,
    GPUJ2K_W_UNKNOWN_MARKER = 1 << 5,
    GPUJ2K_W_BAD_LENGTH_INDEX = 1 << 6,
    GPUJ2K_W_BAD_BOX = 1 << 7,
    GPUJ2K_W_TRUNCATED = 1 << 8,
    GPUJ2K_W_DAMAGED = 1 << 9,
    GPUJ2K_W_LAYERS_MERGED = 1 << 10,
    GPUJ2K_W_METADATA_DROPPED = 1 << 11,
    GPUJ2K_W_PACKET_MARKERS = 1 << 12,
    GPUJ2K_W_MISSING_LAYERS = 1 << 13,
    GPUJ2K_W_PALETTE_MAPPING = 1 << 14
} gpuj2k_warning;

/* the field of gpuj2k_config that a refusal ran into */
typedef enum gpuj2k_limit {
    GPUJ2K_LIMIT_NONE = 0,
    GPUJ2K_LIMIT_SAMPLES = 1,
    GPUJ2K_LIMIT_WORK_ITEMS = 2,
    GPUJ2K_LIMIT_HOST_BYTES = 3,
    GPUJ2K_LIMIT_DEVICE_BYTES = 4,
    GPUJ2K_LIMIT_METADATA_BYTES = 5
} gpuj2k_limit;

typedef enum gpuj2k_backend { GPUJ2K_AUTO = 0, GPUJ2K_CPU = 1, GPUJ2K_CUDA = 2 } gpuj2k_backend;

typedef struct gpuj2k_report { /* the outcome for one image */
    uint32_t struct_size;
    int32_t status;    /* gpuj2k_status */
    uint32_t backend;  /* the gpuj2k_backend that ran it */
    uint32_t warnings; /* gpuj2k_warning bits */
    uint32_t limit;    /* gpuj2k_limit */
    uint32_t reserved;
    uint64_t offset;   /* the input byte at which things went wrong */
    uint64_t bytes;    /* encoding: bytes written, or needed */
    char message[240]; /* the first error's cause; also says what made an image partial */
} gpuj2k_report;

GPUJ2K_API uint32_t gpuj2k_version(void); /* major * 10000 + minor * 100 + patch */
GPUJ2K_API const char *gpuj2k_status_name(gpuj2k_status status);
GPUJ2K_API const char *gpuj2k_warning_text(gpuj2k_warning warning);

/* ---- Devices and codecs --------------------------------------------------------------------- */

typedef struct gpuj2k_device {
    uint32_t struct_size;
    uint32_t compute_major, compute_minor, multiprocessors;
    uint64_t memory_bytes;
    char name[256];
} gpuj2k_device;

/* The number of usable GPUs. When it is 0, the report says why. */
GPUJ2K_API uint32_t gpuj2k_device_count(gpuj2k_report *report);
GPUJ2K_API gpuj2k_status gpuj2k_get_device(uint32_t index, gpuj2k_device *device);

typedef struct gpuj2k_machine { /* what this process may use, given its affinity and its cgroups */
    uint32_t struct_size;
    uint32_t threads;
    uint64_t memory_bytes;
} gpuj2k_machine;

GPUJ2K_API gpuj2k_status gpuj2k_get_machine(gpuj2k_machine *machine);

/* the CPU code to use; a level that the processor lacks is lowered */
typedef enum gpuj2k_cpu_level {
    GPUJ2K_CPU_BEST = 0,
    GPUJ2K_CPU_PLAIN = 1,    /* the reference loops */
    GPUJ2K_CPU_BASELINE = 2, /* SSE2 or NEON */
    GPUJ2K_CPU_AVX2 = 3,
    GPUJ2K_CPU_AVX512 = 4
} gpuj2k_cpu_level;

typedef struct gpuj2k_config { /* limits are checked before allocating; UINT64_MAX lifts one */
    uint32_t struct_size;
    uint32_t backend; /* gpuj2k_backend. GPUJ2K_CUDA gets CUDA or an error. */
    uint32_t device;
    uint32_t threads;   /* default: as many as this process may use */
    uint32_t cpu_level; /* gpuj2k_cpu_level */
    uint32_t reserved;
    uint64_t max_samples;        /* per request, not per file */
    uint64_t max_work_items;     /* packets plus code-blocks of one tile */
    uint64_t max_host_bytes;     /* the codec's working memory; default: half of the machine's */
    uint64_t max_device_bytes;   /* likewise; default: half of what is free on the device */
    uint64_t max_metadata_bytes; /* per image */
    /* Of the codec's CUDA streams, as for cudaStreamCreateWithPriority: lower is more urgent. Small
     * jobs and brief kernels run one step more urgently, to get past the codec's own large ones. */
    int32_t stream_priority;
    uint32_t reserved_too;
} gpuj2k_config;

typedef struct gpuj2k_usage {
    uint32_t struct_size;
    uint32_t threads;
    uint32_t cpu_level; /* the gpuj2k_cpu_level in use */
    uint32_t reserved;
    uint64_t host_bytes, peak_host_bytes; /* working memory held, pinned memory included */
    uint64_t device_bytes, peak_device_bytes;
    /* It has begun to start CUDA. The child of a fork may ask this of the codec that it inherits,
     * and if so must make its own a GPUJ2K_CPU one. */
    uint32_t has_touched_cuda;
    uint32_t reserved_too;
} gpuj2k_usage;

/* Threads and working memory. Any number of threads may share a codec, which runs their jobs
 * together. A callback that it calls must not wait for other work of the same codec.
 *
 * If the creating thread has a CUDA context on the device, the codec works in that one, which must
 * outlive it. A codec does not survive fork: the child gets GPUJ2K_E_ARGUMENT from it, and makes
 * its own. */
typedef struct gpuj2k_codec gpuj2k_codec;

GPUJ2K_API gpuj2k_status gpuj2k_codec_create(const gpuj2k_config *config, gpuj2k_codec **codec,
                                             gpuj2k_report *report);
GPUJ2K_API void gpuj2k_codec_destroy(gpuj2k_codec *codec); /* destroy its batches first */
GPUJ2K_API gpuj2k_status gpuj2k_codec_usage(const gpuj2k_codec *codec, gpuj2k_usage *usage);
/* Gives working memory back to the system and the device: what is idle before it returns, and the
 * rest as its jobs end. Later jobs take it again. */
GPUJ2K_API void gpuj2k_codec_trim(gpuj2k_codec *codec);

/* Pins whole pages of host memory, so that transfers to and from the GPU need no copy. Worth it for
 * buffers that are used many times. Gives GPUJ2K_E_DEVICE unless the codec has started CUDA. Unpin
 * the memory, by its start and while no job uses it, before freeing it or destroying the codec. */
GPUJ2K_API gpuj2k_status gpuj2k_codec_pin(gpuj2k_codec *codec, void *data, size_t size);
GPUJ2K_API gpuj2k_status gpuj2k_codec_unpin(gpuj2k_codec *codec, void *data);

/* Tells a GPUJ2K_AUTO codec that about this many samples are coming, so that it can start CUDA in
 * the background if that will pay. coding_flags holds GPUJ2K_HT or not. Never changes a result. */
GPUJ2K_API void gpuj2k_codec_expect(gpuj2k_codec *codec, uint64_t samples, uint32_t coding_flags);

/* ---- Bytes and pixels ----------------------------------------------------------------------- */

typedef struct gpuj2k_source { /* compressed bytes in host memory, or behind read_at */
    uint32_t struct_size;
    uint32_t reserved;
    const void *data;
    uint64_t size;
    void *user;
    /* Used when data is NULL. Reads all `size` bytes and returns 0. Must be reentrant. */
    int (*read_at)(void *user, uint64_t offset, void *to, size_t size);
} gpuj2k_source;

typedef struct gpuj2k_sink { /* likewise, for output */
    uint32_t struct_size;
    uint32_t reserved;
    void *data;
    uint64_t capacity;
    void *user;
    /* Used when data is NULL, from one of the codec's threads. Writes it all and returns 0.
     * Offsets need not rise when the image is coded in strips. */
    int (*write_at)(void *user, uint64_t offset, const void *from, size_t size);
} gpuj2k_sink;

typedef enum gpuj2k_memory { GPUJ2K_HOST = 0, GPUJ2K_DEVICE = 1 } gpuj2k_memory;

/* Decoding takes any type that holds the samples' range; 0 is the smallest integer type that does.
 * In encoding, the type says whether the samples are signed, or are floats.
 *
 * A channel of IEEE floats is kept bit for bit, by the non-linearity of type 3 (T.801 NLT). Queries
 * give it a float type, and it decodes only to a float type that is at least as wide. Floats, and
 * integers of more than 28 bits, are only coded without loss, and cannot be resized. */
typedef enum gpuj2k_sample_type {
    GPUJ2K_U8 = 1,
    GPUJ2K_U16 = 2,
    GPUJ2K_S16 = 3,
    GPUJ2K_S32 = 4,
    GPUJ2K_F32 = 5, /* of an integer channel: its values, not rescaled */
    GPUJ2K_S8 = 6,
    GPUJ2K_U32 = 7,
    GPUJ2K_F16 = 8 /* only for a channel of such floats */
} gpuj2k_sample_type;

typedef enum gpuj2k_colour_space {
    /* Encoding: grey with fewer than three colour channels, sYCC if the second and third are
     * subsampled alike, and otherwise sRGB. */
    GPUJ2K_COLOUR_UNKNOWN = 0,
    GPUJ2K_COLOUR_SRGB = 1,
    GPUJ2K_COLOUR_GREY = 2,
    GPUJ2K_COLOUR_SYCC = 3,
    GPUJ2K_COLOUR_ICC = 4, /* see gpuj2k_metadata */
    GPUJ2K_COLOUR_CMYK = 5,
    GPUJ2K_COLOUR_OTHER = 6,     /* see gpuj2k_metadata.enumerated_colour_space */
    GPUJ2K_COLOUR_REC709 = 7,    /* Y'CbCr by ITU-R BT.709, in its studio range */
    GPUJ2K_COLOUR_CINEMA_XYZ = 8 /* encoding: X'Y'Z', for which an ICC profile is written */
} gpuj2k_colour_space;

typedef enum gpuj2k_alpha {
    GPUJ2K_ALPHA_NONE = 0,
    GPUJ2K_ALPHA_STRAIGHT = 1,
    GPUJ2K_ALPHA_PREMULTIPLIED = 2
} gpuj2k_alpha;

/* one channel: separate allocations, subsampling, mixed depths, BGR */
typedef struct gpuj2k_plane {
    uint32_t struct_size;
    uint32_t sample_type;   /* gpuj2k_sample_type */
    uint32_t bits;          /* encoding: 0 is all the bits of the type */
    uint32_t alpha;         /* gpuj2k_alpha; set by queries */
    uint32_t width, height; /* set by queries; otherwise 0 or the size that the geometry gives */
    uint32_t x_subsampling, y_subsampling;
    void *data;                 /* sample (x, y) is at data + x * x_stride + y * y_stride */
    uint64_t size;              /* every access is checked to lie within size bytes of data */
    int64_t x_stride, y_stride; /* in bytes, positive multiples of the sample's size; 0: packed */
} gpuj2k_plane;

typedef enum gpuj2k_channel_flags {
    GPUJ2K_CHANNEL_SIGNED = 1 << 0,
    /* Encoding: coded without loss, and whole in the first layer, in a lossy file too. An alpha
     * channel of one bit always is. */
    GPUJ2K_CHANNEL_EXACT = 1 << 1
} gpuj2k_channel_flags;

typedef struct gpuj2k_channel { /* what one channel's samples are, wherever they lie */
    uint32_t struct_size;
    uint32_t bits;
    uint32_t alpha; /* gpuj2k_alpha */
    uint32_t flags; /* gpuj2k_channel_flags */
} gpuj2k_channel;

typedef struct gpuj2k_pixels {
    uint32_t struct_size;
    uint32_t memory;      /* gpuj2k_memory */
    uint32_t sample_type; /* gpuj2k_sample_type */
    uint32_t bits; /* encoding: 0 is all the bits of the type. Queries: the deepest channel */
    uint32_t width, height, components; /* decoding: 0, or what gpuj2k_get_shape gives */
    uint32_t colour_space;              /* gpuj2k_colour_space */
    uint32_t alpha;                     /* gpuj2k_alpha: what the last channel is */
    uint32_t needs_planes; /* set by queries: channels differ in size or kind, so it needs planes */
    void *data;    /* sample (x, y, c) is at data + x * x_stride + y * y_stride + c * c_stride */
    uint64_t size; /* every access is checked to lie within size bytes of data */
    int64_t x_stride, y_stride, c_stride; /* in bytes; 0: packed and interleaved */
    const gpuj2k_plane *planes; /* one per component; replaces type, bits, data, size and strides */
    /* Used when data and planes are NULL, for images too large to hold. Rows are in host memory,
     * packed and interleaved, and come in rising order from one of the codec's threads. Encoding
     * may start again at row 0. Each returns 0 on success. */
    void *user;
    int (*read_rows)(void *user, uint32_t y, uint32_t rows, void *to);
    int (*write_rows)(void *user, uint32_t y, uint32_t rows, const void *from);
    /* Encoding: one per component, for channels that differ. It replaces bits and alpha, here and
     * in the planes, and the sign of the sample type, which must hold each channel's range. */
    const gpuj2k_channel *channels;
} gpuj2k_pixels;

/* ---- Opening and describing an image -------------------------------------------------------- */

typedef enum gpuj2k_view_flags {
    GPUJ2K_ACCEPT_PARTIAL = 1 << 0, /* give what a cut or damaged file holds, as GPUJ2K_PARTIAL */
    GPUJ2K_RAW_COMPONENTS = 1 << 1, /* the codestream's components: no palette or channel order */
    /* Upsample subsampled channels. Turn Y'CbCr into RGB, YCCK into CMYK, bi-level into grey. */
    GPUJ2K_FOR_DISPLAY = 1 << 2,
    /* Do not undo the RCT or ICT. Luma then costs a third, and chroma is clipped to its depth. */
    GPUJ2K_KEEP_COLOUR_TRANSFORM = 1 << 3
} gpuj2k_view_flags;

/* How to read each sample's bits, when a container such as DICOM knows better than the stream.
 * Alpha, and channels of one bit, stay as they are. */
typedef enum gpuj2k_sign {
    GPUJ2K_SIGN_AS_STORED = 0,
    GPUJ2K_SIGNED = 1, /* as two's complement, at the channel's depth */
    GPUJ2K_UNSIGNED = 2
} gpuj2k_sign;

typedef enum gpuj2k_filter {
    GPUJ2K_FILTER_CATMULL_ROM = 0,
    GPUJ2K_FILTER_NEAREST = 1,
    GPUJ2K_FILTER_BILINEAR = 2,
    GPUJ2K_FILTER_BICUBIC = 3, /* the cubic B-spline, which smooths */
    /* The same spline. When CUDA enlarges unsigned samples of up to 16 bits, it takes the texture
     * unit's coarse weights: the one case in which back ends give different samples. */
    GPUJ2K_FILTER_FAST_BICUBIC = 4
} gpuj2k_filter;

typedef enum gpuj2k_resize_flags {
    GPUJ2K_RESIZE_COARSELY = 1 << 0 /* start from the smallest resolution that covers the size */
} gpuj2k_resize_flags;

/* Full-range RGB that is converted to or from digital cinema's X'Y'Z' (SMPTE ST 428-1). Its white
 * is 48 cd/m^2, and nothing adapts one white point to another. */
typedef enum gpuj2k_rgb {
    GPUJ2K_RGB_NONE = 0,
    GPUJ2K_RGB_REC709 = 1, /* D65, and the gamma of 2.4 of ITU-R BT.1886 */
    GPUJ2K_RGB_P3 = 2,     /* the projector's white, and a gamma of 2.6 */
    GPUJ2K_RGB_P3_D65 = 3,
    GPUJ2K_RGB_SRGB = 4
} gpuj2k_rgb;

typedef struct gpuj2k_view { /* which part of an image to decode */
    uint32_t struct_size;
    uint32_t flags;               /* gpuj2k_view_flags */
    uint32_t x, y, width, height; /* full-resolution pixels from the corner; size 0: to the edge */
    uint32_t reduce;              /* halve the size this many times */
    uint32_t layers;              /* use only the first so many */
    uint32_t component_count;
    /* A gpuj2k_rgb: the three channels are X'Y'Z', and become this RGB at the same depth, before
     * any resampling. What it cannot show is clipped. */
    uint32_t xyz_to;
    const uint32_t *components; /* the channels to give, in this order */
    /* Resamples every channel of the region to this size; one side may be 0, to keep the aspect.
     * Unless `reduce` is set, it starts from the smallest resolution of at least twice the size,
     * or from the full one for the nearest filter. Palettes, channels of one bit and a changed
     * sign need the full one in any case. */
    uint32_t resize_width, resize_height;
    uint32_t filter;       /* gpuj2k_filter */
    uint32_t resize_flags; /* gpuj2k_resize_flags */
    /* One for each channel given, which must be GPUJ2K_F32: it gets sample * scale + offset. */
    const float *scales, *offsets;
    /* What a container knows and the stream does not. Both apply before any resampling. */
    uint32_t sign;         /* gpuj2k_sign */
    uint32_t colour_space; /* GPUJ2K_COLOUR_SRGB, _GREY, _SYCC or _REC709, in place of the file's */
} gpuj2k_view;

typedef enum gpuj2k_coding_flags {
    GPUJ2K_HT = 1 << 0,    /* the HTJ2K block coder */
    GPUJ2K_BOXED = 1 << 1, /* a JP2 or JPH file, not a bare codestream */
    GPUJ2K_NO_COLOUR_TRANSFORM = 1 << 2,
    GPUJ2K_SOP = 1 << 3,
    GPUJ2K_EPH = 1 << 4,
    GPUJ2K_PLT = 1 << 5,
    GPUJ2K_TLM = 1 << 6,
    /* The main header follows from the options alone: a size cap does not tune the quantiser. */
    GPUJ2K_FIXED_STEPS = 1 << 7,
    GPUJ2K_NO_GUARD_BITS = 1 << 8, /* in place of guard_bits; a 9/7 coefficient may then not fit */
    /* In HT layers, a block may be sent again at a finer plane (T.814 B.3). The early layers are
     * better, the file is larger, and few decoders read it. */
    GPUJ2K_HT_SETS = 1 << 9,
    GPUJ2K_KEEP_LAYERS = 1 << 10, /* transcoding only: keeps the source's quality layers */
    /* A higher effort may not drop the colour transform, as where a container states it. */
    GPUJ2K_FIXED_COLOUR_TRANSFORM = 1 << 11
} gpuj2k_coding_flags;

/* 0: 9/7 if the last layer has a target or quality is set, else 5/3 */
typedef enum gpuj2k_wavelet { GPUJ2K_WAVELET_53 = 1, GPUJ2K_WAVELET_97 = 2 } gpuj2k_wavelet;

/* T.800 table A.19 */
typedef enum gpuj2k_block_style {
    GPUJ2K_BYPASS = 1 << 0,
    GPUJ2K_RESET = 1 << 1,
    GPUJ2K_TERMINATE_ALL = 1 << 2,
    GPUJ2K_CAUSAL = 1 << 3,
    GPUJ2K_PREDICTABLE = 1 << 4,
    GPUJ2K_SEGMENT_SYMBOLS = 1 << 5
} gpuj2k_block_style;

/* T.800 table A.16 */
typedef enum gpuj2k_order {
    GPUJ2K_LRCP = 0,
    GPUJ2K_RLCP = 1,
    GPUJ2K_RPCL = 2,
    GPUJ2K_PCRL = 3,
    GPUJ2K_CPRL = 4
} gpuj2k_order;

/* start a new tile-part whenever this changes */
typedef enum gpuj2k_tile_parts {
    GPUJ2K_PARTS_NONE = 0,
    GPUJ2K_PARTS_BY_RESOLUTION = 1,
    GPUJ2K_PARTS_BY_LAYER = 2,
    GPUJ2K_PARTS_BY_COMPONENT = 3
} gpuj2k_tile_parts;

/* Rsiz. The other options must meet the profile's rules, and its size caps apply unasked. */
typedef enum gpuj2k_profile {
    GPUJ2K_PROFILE_NONE = 0,
    GPUJ2K_PROFILE_CINEMA_2K = 3,
    GPUJ2K_PROFILE_CINEMA_4K = 4,
    /* As in Rsiz, add the main level, and 16 times the sub level. A level's limits are rates, so
     * they bind only through gpuj2k_preset_fit, which is given the frame rate. */
    GPUJ2K_PROFILE_IMF_2K = 0x400,
    GPUJ2K_PROFILE_IMF_4K = 0x500,
    GPUJ2K_PROFILE_IMF_8K = 0x600,
    GPUJ2K_PROFILE_IMF_2K_REVERSIBLE = 0x700,
    GPUJ2K_PROFILE_IMF_4K_REVERSIBLE = 0x800,
    GPUJ2K_PROFILE_IMF_8K_REVERSIBLE = 0x900
} gpuj2k_profile;

/* What lossy coding spends its bytes on. */
typedef enum gpuj2k_tune {
    GPUJ2K_TUNE_PSNR = 0,  /* the least squared error */
    GPUJ2K_TUNE_VISUAL = 1 /* the errors that eyes see least */
} gpuj2k_tune;

#define GPUJ2K_MAX_RESOLUTIONS 33
#define GPUJ2K_MAX_BANDS (3 * GPUJ2K_MAX_RESOLUTIONS - 2)

/* One entry of POC (T.800 A.6.6): it sends those packets within its bounds that no earlier entry
 * has sent. Resolution 0 is the lowest. Each end is exclusive, and 0 is all that there are. */
typedef struct gpuj2k_progression {
    uint32_t struct_size;
    uint32_t order; /* gpuj2k_order */
    uint32_t first_resolution, end_resolution;
    uint32_t first_component, end_component;
    uint32_t end_layer;
} gpuj2k_progression;

typedef struct gpuj2k_coding { /* all zero: lossless Part 1, one tile, one layer, bare */
    uint32_t struct_size;
    uint32_t flags;       /* gpuj2k_coding_flags */
    uint32_t wavelet;     /* gpuj2k_wavelet */
    uint32_t resolutions; /* wavelet levels + 1; default: 6, or fewer for a small tile */
    uint32_t guard_bits;  /* 1 to 7; default 2 */
    uint32_t block_width, block_height; /* default 64 */
    uint32_t block_style;               /* gpuj2k_block_style bits */
    uint32_t x_origin, y_origin;        /* the image's corner on the reference grid */
    uint32_t tile_width, tile_height, tile_x_origin, tile_y_origin;
    uint32_t order;      /* gpuj2k_order */
    uint32_t tile_parts; /* gpuj2k_tile_parts */
    uint32_t profile;    /* gpuj2k_profile */
    uint32_t quality;    /* 1 to 100: lossy by step size alone */
    uint32_t layers;     /* default 1 */
    /* Powers of two, from the highest resolution down. The last of the count repeats. */
    uint32_t precinct_count;
    uint32_t precinct_widths[GPUJ2K_MAX_RESOLUTIONS], precinct_heights[GPUJ2K_MAX_RESOLUTIONS];
    uint64_t target_bytes;    /* a hard cap on the whole file */
    uint64_t component_bytes; /* a hard cap on each component's tile-parts */
    /* One of these may give each layer a target: a cap on the file up to that layer, or a PSNR in
     * dB, which is checked by decoding. The last may be 0, for all that remains. Without them, each
     * layer doubles the bytes, or grows them by less where the first layers would otherwise be
     * empty. */
    const uint64_t *layer_bytes;
    const double *layer_psnr;
    const char *comment;
    /* In place of any target: the finest bit-plane that each layer holds of each band, where 0 is
     * all of them. It is [layer][component][band], with 3 * resolutions - 2 bands in the order of
     * QCD, and needs `resolutions` to be set. A later layer never holds less. Part 1 only. */
    const uint8_t *layer_planes;
    /* Changes of progression. Any packets that they leave out follow in `order`. */
    const gpuj2k_progression *progressions;
    uint32_t progression_count;
    /* Raises a whole component by this many bit-planes (RGN, T.800 annex H), so that under a cap or
     * in layers its bits come that much earlier than the others'. Part 1 only. */
    uint32_t raised_component, raised_planes;
    /* 1, the default, to 3. A higher one searches for a smaller or better file. Without loss, it
     * also chooses the resolutions and blocks that are left 0, and may drop the colour transform.
     */
    uint32_t effort;
    uint32_t tune; /* gpuj2k_tune */
    /* In place of any target: a small file in which no decoded sample is further than this from its
     * source. */
    uint32_t max_error;
    /* A gpuj2k_rgb: the pixels are three unsigned channels of this RGB, of up to 16 bits, and the
     * file gets their X'Y'Z' in 12 bits. */
    uint32_t xyz_from;
    uint32_t reserved;
} gpuj2k_coding;

typedef struct gpuj2k_component_coding { /* what the main header says of one component */
    uint32_t struct_size;
    uint32_t wavelet; /* gpuj2k_wavelet */
    uint32_t resolutions;
    uint32_t block_width, block_height;
    uint32_t block_style;  /* gpuj2k_block_style bits, with 64 for HT and 128 for mixed blocks */
    uint32_t quantisation; /* 0 for none, 1 for derived and 2 for expounded (T.800 table A.28) */
    uint32_t guard_bits;
    uint32_t raised_planes; /* from RGN */
    /* As in gpuj2k_coding, but one for every resolution: 32768 where the header names none. */
    uint32_t precinct_widths[GPUJ2K_MAX_RESOLUTIONS], precinct_heights[GPUJ2K_MAX_RESOLUTIONS];
    /* Of each band's step in the order of QCD, derived ones included (E-3, E-5). */
    uint32_t exponents[GPUJ2K_MAX_BANDS], mantissas[GPUJ2K_MAX_BANDS];
} gpuj2k_component_coding;

typedef struct gpuj2k_box {
    uint32_t struct_size;
    char type[4];
    uint32_t depth;       /* set by queries: 0 at the top level, 1 inside a superbox, and so on */
    uint32_t header_size; /* set by queries */
    uint64_t offset;      /* set by queries: where the box's header starts */
    uint64_t size;        /* of the contents */
    const void *data;     /* the contents; NULL for codestreams and superboxes */
} gpuj2k_box;

typedef struct gpuj2k_comment {
    uint32_t struct_size;
    uint32_t is_text; /* Latin-1, with no terminator; otherwise binary */
    const void *data;
    uint64_t size;
} gpuj2k_comment;

/* The first component is an index into this table, which stands for its first channels. Any further
 * components are the channels after those. Encoding keeps the indices exact. */
typedef struct gpuj2k_palette {
    uint32_t struct_size;
    uint32_t entries; /* 1 to 1024 */
    uint32_t columns; /* 1 to 255 */
    uint32_t reserved;
    const gpuj2k_channel *channels; /* one for each column */
    const int32_t *values;          /* entry e of column c is values[c * entries + e] */
} gpuj2k_palette;

typedef struct gpuj2k_metadata {
    uint32_t struct_size;
    uint32_t box_count;
    const gpuj2k_box *boxes; /* encoding: further top-level boxes. Queries: every box of the file */
    const void *icc_profile;
    uint64_t icc_size;
    double capture_x, capture_y, display_x, display_y; /* resolution in pixels per metre */
    const gpuj2k_palette *palette; /* queries: NULL too if the file maps its palette otherwise */
    /* For GPUJ2K_COLOUR_OTHER: EnumCS and the EP field that follows it (T.801 M.11.7). Encoding
     * takes 0 as bi-level for an image of one bit, and otherwise as a space with no name. */
    const void *colour_parameters;
    uint32_t colour_parameter_bytes;
    uint32_t enumerated_colour_space;
    const gpuj2k_comment *comments; /* encoding: these follow gpuj2k_coding.comment */
    uint64_t comment_count;
} gpuj2k_metadata;

typedef struct gpuj2k_info { /* what the headers say, beyond gpuj2k_coding */
    uint32_t struct_size;
    uint32_t width, height; /* on the reference grid */
    uint32_t components;    /* of the codestream */
    uint32_t tiles_across, tiles_down;
    uint32_t capabilities; /* Rsiz */
    uint32_t reversible;   /* 5/3 with no quantisation in every component */
    uint32_t max_reduce;   /* the fewest levels that the main header gives any component */
    uint32_t palette_entries;
    uint32_t enumerated_colour_space; /* EnumCS, or 0 */
    uint32_t comment_count;
    uint32_t warnings;       /* gpuj2k_warning bits */
    char brand[4];           /* zeros for a bare codestream */
    uint32_t source_profile; /* HT: the Rsiz of the Part 1 file that it was, from CPF; or 0 */
} gpuj2k_info;

typedef enum gpuj2k_inspection_depth {
    GPUJ2K_INSPECT_TILE_PARTS = 0, /* reads a few bytes of each */
    GPUJ2K_INSPECT_PACKETS = 1     /* reads every packet header as well */
} gpuj2k_inspection_depth;

typedef struct gpuj2k_inspection { /* what the whole of a file shows, without decoding it */
    uint32_t struct_size;
    uint32_t codestreams; /* in boxes or one after the other; only the first is ever decoded */
    /* From the packets: every tile is reversible, and no layer, nor any block's pass, is missing.
     */
    uint32_t lossless;
} gpuj2k_inspection;

typedef struct gpuj2k_image gpuj2k_image; /* parsed input; reusable, shareable by threads */

/* Reads headers only, and borrows the source's bytes or callback until the image is closed.
 * The codec, which may be NULL, only supplies limits: any codec can decode the image. */
GPUJ2K_API gpuj2k_status gpuj2k_open(const gpuj2k_codec *codec, const gpuj2k_source *source,
                                     gpuj2k_image **image, gpuj2k_report *report);
GPUJ2K_API void gpuj2k_close(gpuj2k_image *image);

/* What a view (NULL: everything) decodes to, packed and interleaved in the smallest type. */
GPUJ2K_API gpuj2k_status gpuj2k_get_shape(const gpuj2k_image *image, const gpuj2k_view *view,
                                          gpuj2k_pixels *shape, gpuj2k_report *report);
/* The same for one of its channels. The sample type is signed exactly if the channel is. */
GPUJ2K_API gpuj2k_status gpuj2k_get_plane(const gpuj2k_image *image, const gpuj2k_view *view,
                                          uint32_t channel, gpuj2k_plane *plane);
/* The main header's coding of the first component, and the tile-parts and PLT of the tile with the
 * most parts. Pointers in any answer live until the close. */
GPUJ2K_API gpuj2k_status gpuj2k_get_coding(const gpuj2k_image *image, gpuj2k_coding *coding);
GPUJ2K_API gpuj2k_status gpuj2k_get_component_coding(const gpuj2k_image *image, uint32_t component,
                                                     gpuj2k_component_coding *coding);
GPUJ2K_API gpuj2k_status gpuj2k_get_info(const gpuj2k_image *image, gpuj2k_info *info);
GPUJ2K_API gpuj2k_status gpuj2k_get_metadata(const gpuj2k_image *image, gpuj2k_metadata *metadata);
GPUJ2K_API gpuj2k_status gpuj2k_get_comment(const gpuj2k_image *image, uint32_t index,
                                            gpuj2k_comment *comment);
/* Gives GPUJ2K_E_TRUNCATED for a cut file and GPUJ2K_E_CORRUPT for damage that it meets, and fills
 * in the inspection even then. `depth` is a gpuj2k_inspection_depth. */
GPUJ2K_API gpuj2k_status gpuj2k_inspect(const gpuj2k_image *image, uint32_t depth,
                                        gpuj2k_inspection *inspection, gpuj2k_report *report);

/* ---- Jobs ----------------------------------------------------------------------------------- */

typedef struct gpuj2k_decode_job {
    uint32_t struct_size;
    uint32_t reserved;
    const gpuj2k_image *image;
    const gpuj2k_view *view;
    const gpuj2k_pixels *to;
} gpuj2k_decode_job;

typedef struct gpuj2k_encode_job {
    uint32_t struct_size;
    uint32_t reserved;
    const gpuj2k_pixels *from;
    const gpuj2k_coding *coding;
    const gpuj2k_metadata *metadata; /* all but its comments need GPUJ2K_BOXED */
    const gpuj2k_sink *to;
} gpuj2k_encode_job;

typedef struct gpuj2k_transcode_job { /* swaps the block coder; no sample changes */
    uint32_t struct_size;
    uint32_t flags; /* GPUJ2K_HT, _BOXED, _KEEP_LAYERS and _HT_SETS, for the output */
    const gpuj2k_image *image;
    const gpuj2k_sink *to;
    /* If given, its boxes, resolution and comments stand in place of the image's own. What says how
     * to read the samples (colour, palette and channels) is always the image's. */
    const gpuj2k_metadata *metadata;
    /* If given, its order, precincts and tile_parts, and its flags for SOP, EPH, PLT and TLM, stand
     * in place of the image's own, which gpuj2k_get_coding gives. Precincts that would change the
     * size of a code-block are refused. The file then claims no profile. */
    const gpuj2k_coding *organisation;
} gpuj2k_transcode_job;

/* ---- One blocking call. A NULL codec is a temporary CPU one. -------------------------------- */

/* If pixels has no data, planes or write_rows, allocates host memory and fills in the description
 * (with planes, where the shape needs them). Give pixels->data back with gpuj2k_free. */
GPUJ2K_API gpuj2k_status gpuj2k_decode(gpuj2k_codec *codec, const void *data, size_t size,
                                       const gpuj2k_view *view, gpuj2k_pixels *pixels,
                                       gpuj2k_report *report);
/* The same for an open image. Device pixels are written after the work that is on `stream`, a
 * cudaStream_t, and are final when it returns. */
GPUJ2K_API gpuj2k_status gpuj2k_decode_image(gpuj2k_codec *codec, const gpuj2k_image *image,
                                             const gpuj2k_view *view, gpuj2k_pixels *pixels,
                                             void *stream, gpuj2k_report *report);
GPUJ2K_API gpuj2k_status gpuj2k_encode(gpuj2k_codec *codec, const gpuj2k_encode_job *job,
                                       gpuj2k_report *report);
GPUJ2K_API gpuj2k_status gpuj2k_transcode(gpuj2k_codec *codec, const gpuj2k_transcode_job *job,
                                          gpuj2k_report *report);
/* A sink capacity that is enough for the job, whose buffers are not looked at. 0: invalid job. */
GPUJ2K_API uint64_t gpuj2k_encode_bound(const gpuj2k_encode_job *job);
GPUJ2K_API void gpuj2k_free(void *data);

/* ---- Batches -------------------------------------------------------------------------------- */

typedef struct gpuj2k_batch gpuj2k_batch; /* some jobs in flight, and a way to wait for them */

/* `stream` is a cudaStream_t of the codec's device. Submitting returns once all work on device
 * pixels is ordered on that stream, and may block while earlier chunks drain; with host pixels
 * alone it returns at once.
 * Host buffers, sinks and reports are final after the wait. Descriptors are copied; images,
 * buffers and the contents of metadata are borrowed until then. A bad image fails alone: the call
 * still succeeds, and the part of its pixels that could not be decoded is zeroed. The report says
 * why a batch was not made. */
GPUJ2K_API gpuj2k_status gpuj2k_submit_decode(gpuj2k_codec *codec, const gpuj2k_decode_job *jobs,
                                              size_t count, void *stream, gpuj2k_batch **batch,
                                              gpuj2k_report *report);
GPUJ2K_API gpuj2k_status gpuj2k_submit_encode(gpuj2k_codec *codec, const gpuj2k_encode_job *jobs,
                                              size_t count, void *stream, gpuj2k_batch **batch,
                                              gpuj2k_report *report);
GPUJ2K_API gpuj2k_status gpuj2k_submit_transcode(gpuj2k_codec *codec,
                                                 const gpuj2k_transcode_job *jobs, size_t count,
                                                 gpuj2k_batch **batch, gpuj2k_report *report);
/* A timeout of 0 polls and -1 blocks. Gives GPUJ2K_PENDING, or the first failed image's status, or
 * GPUJ2K_PARTIAL if any image is, or GPUJ2K_OK. */
GPUJ2K_API gpuj2k_status gpuj2k_batch_wait(gpuj2k_batch *batch, int32_t timeout_ms);
/* Returns the image's status, or GPUJ2K_PENDING while the batch runs. */
GPUJ2K_API gpuj2k_status gpuj2k_batch_report(const gpuj2k_batch *batch, size_t index,
                                             gpuj2k_report *report);
GPUJ2K_API void gpuj2k_batch_destroy(gpuj2k_batch *batch); /* waits first */

/* Waits for one job, with a timeout as above, and gives its status or GPUJ2K_PENDING. Once a job
 * has ended, its buffers are final and nothing of it is borrowed any more. */
GPUJ2K_API gpuj2k_status gpuj2k_job_wait(gpuj2k_batch *batch, size_t index, int32_t timeout_ms,
                                         gpuj2k_report *report);

/* Called once for each job, on the thread that ends it: one of the codec's, or one that cancels it.
 * It may get the job's report from gpuj2k_job_wait, cancel jobs, and submit jobs with host pixels.
 * It must not wait for anything else of the codec, nor destroy the batch. */
typedef void gpuj2k_job_ended(void *user, gpuj2k_batch *batch, size_t index);
/* Sets the batch's one callback, and calls it at once for the jobs that have ended already. The
 * batch ends when the last call has returned. */
GPUJ2K_API gpuj2k_status gpuj2k_batch_on_job_end(gpuj2k_batch *batch, gpuj2k_job_ended *callback,
                                                 void *user);

/* A job that has not started ends at once with GPUJ2K_E_CANCELLED, untouched. One that runs in
 * strips ends so within a strip, and leaves its output unfinished. Any other may still get its
 * usual outcome. Neither call waits. */
GPUJ2K_API gpuj2k_status gpuj2k_job_cancel(gpuj2k_batch *batch, size_t index);
GPUJ2K_API void gpuj2k_batch_cancel(gpuj2k_batch *batch);

/* ---- Encoding from rows or tiles that the caller pushes ------------------------------------- */

/* One image on its way into a file, for one thread at a time. The bytes are those of gpuj2k_encode.
 *
 * A large image is coded as it arrives, unless it has a target or a max_error, is searched without
 * loss, or is described by planes. Any other is held until the finish. A writer's memory is counted
 * apart from its codec's, against limits of the same size, so an open writer keeps nobody waiting.
 */
typedef struct gpuj2k_writer gpuj2k_writer;

/* job->from only describes the image: it has no data or read_rows, and its planes' data is not
 * looked at. The sink and the contents of metadata are borrowed until the finish. */
GPUJ2K_API gpuj2k_status gpuj2k_writer_create(gpuj2k_codec *codec, const gpuj2k_encode_job *job,
                                              gpuj2k_writer **writer, gpuj2k_report *report);
/* Copies a piece whose corner is x, y pixels from the image's. Pieces come from left to right and
 * then from top to bottom, and those side by side have one height. They need not match the file's
 * tiles. A piece gives its width and height, and host samples of the image's types in any layout.
 * One that is refused as wrong changes nothing. */
GPUJ2K_API gpuj2k_status gpuj2k_writer_push(gpuj2k_writer *writer, uint32_t x, uint32_t y,
                                            const gpuj2k_pixels *piece, gpuj2k_report *report);
/* After the last piece: completes the file, and gives the job's outcome. */
GPUJ2K_API gpuj2k_status gpuj2k_writer_finish(gpuj2k_writer *writer, gpuj2k_report *report);
/* Abandons an unfinished file. Destroy a writer before its codec. */
GPUJ2K_API void gpuj2k_writer_destroy(gpuj2k_writer *writer);

#ifdef __cplusplus
}
#endif
#endif
