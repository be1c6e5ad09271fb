#include "cli/options/table.h"

enum {
    ENCODE = COMMAND_ENCODE,
    DECODE = COMMAND_DECODE,
    TRANSCODE = COMMAND_TRANSCODE,
    CONVERT = ENCODE | DECODE | TRANSCODE,
    EVERY = CONVERT | COMMAND_INFO | COMMAND_COMPARE | COMMAND_DEVICES
};

const command_row command_table[] = {
    {"encode", "IN OUT", "Compress a PNG, TIFF, PNM, PGX, raw or JPEG 2000 image"},
    {"decode", "IN OUT", "Decompress to PNG, TIFF, PNM, PGX or raw"},
    {"transcode", "IN OUT", "Convert between Part 1 and HTJ2K without changing a sample"},
    {"info", "FILE...", "Show the boxes and coding parameters, without decoding"},
    {"compare", "A B", "Measure the maximum error, PSNR and SSIM between two images"},
    {"devices", "", "List the GPUs and the CPU"},
    {0}};

#define FIELD(member) .field = offsetof(settings, member)
#define SWITCH(member) .set = set_switch, FIELD(member)
#define TEXT(member) .set = set_text, FIELD(member)
#define NUMBER(member, least, most) .set = set_number, FIELD(member), .low = (least), .high = (most)
/* The value's name lists the words, which stand for the numbers from `first` on. */
#define WORD(member, first) .set = set_word, FIELD(member), .low = (first)
#define LIMIT(member)                                                                              \
    .set = set_limit, FIELD(config.member), .expects = "a number such as 512M or 4G, or \"none\""
#define FLAG(bit) .set = set_bits, FIELD(coding.flags), .low = (bit)
#define NO_FLAG(bit) .set = clear_bits, FIELD(coding.flags), .low = (bit)

const option_row option_table[] = {
    {"input", "IN", CONVERT | COMMAND_INFO, "the input; - is standard input", TEXT(input),
     .letter = 'i', .heading = "Files"},
    {"output", "OUT", CONVERT, "the output; - is standard output", TEXT(output), .letter = 'o'},
    {"format", "EXT", CONVERT, "the output's format, in place of its extension", TEXT(extension)},
    {"out-dir", "DIR", CONVERT, "convert every input to DIR/<stem>.<EXT>", TEXT(out_dir)},
    {"files-from", "LIST", CONVERT, "take more inputs from a file, a line each", TEXT(files_from)},
    {"skip-existing", NULL, CONVERT,
     "leave whole outputs of the right shape alone, to resume a run", SWITCH(skip_existing)},
    {"recursive", NULL, CONVERT, "go into the folders within folders, and mirror them under DIR",
     SWITCH(recursive)},
    {"overwrite", NULL, CONVERT | COMMAND_COMPARE, "replace files that hold something else",
     .set = set_bits, FIELD(output_form.output_flags), .low = OUTPUT_OVERWRITES},
    {"raw", "WxHxC:u12", ENCODE | COMMAND_COMPARE, "the layout of planar, little-endian raw input",
     .set = set_raw_layout, .expects = "a layout such as 512x512x1:s16 or 1920x1080x3:u8,u8/2x2"},
    {"interleaved", NULL, ENCODE | DECODE | COMMAND_COMPARE, "raw files hold pixels, not planes",
     SWITCH(output_form.is_interleaved)},
    {"map", "OUT.png", COMMAND_COMPARE, "draw where the images differ", TEXT(map)},

    {"strip", NULL, CONVERT, "keep only the metadata that is needed to read the samples",
     SWITCH(meaning.strips), .heading = "Meaning"},
    {"keep-metadata", NULL, DECODE, "keep all of it in a crop or a smaller copy too",
     SWITCH(meaning.keeps_metadata)},
    {"samples-only", NULL, CONVERT,
     "write the samples even if the format cannot say what they mean",
     SWITCH(output_form.samples_only)},
    {"signed", NULL, ENCODE | DECODE, "the samples are signed, whatever the input says",
     .set = set_constant, FIELD(meaning.known.sign), .low = GPUJ2K_SIGNED},
    {"unsigned", NULL, ENCODE | DECODE, "the samples are unsigned", .set = set_constant,
     FIELD(meaning.known.sign), .low = GPUJ2K_UNSIGNED},
    {"colour-space", "srgb|sycc|rec709|grey", ENCODE | DECODE,
     "the input's colour space, whatever it says", .set = set_colour_space},
    {"alpha", NULL, ENCODE | DECODE, "the input's last channel is alpha",
     SWITCH(meaning.known.last_is_alpha)},
    {"nodata", "keep|none", CONVERT, "none treats missing pixels like any others (keep)",
     .set = set_nodata},

    {"ratio", "R[,R...]", ENCODE, "cap the file at 1/R of the samples' size; a last 1 is lossless",
     .set = set_targets, .low = TARGET_RATIO, .heading = "Size and quality (default: lossless)",
     .expects = "falling ratios of at least 1, such as 20 or 40,10,1"},
    {"bytes", "N[,N...]", ENCODE, "cap the file at N bytes", .set = set_targets,
     .low = TARGET_BYTES, .expects = "rising sizes, such as 250000 or 100K,2M"},
    {"psnr", "DB[,DB...]", ENCODE, "about this PSNR; in all three, a list gives a layer each",
     .set = set_targets, .low = TARGET_PSNR, .expects = "rising values in dB, such as 40 or 30,45"},
    {"quality", "1..100", ENCODE, "lossy by step size alone, which is fastest",
     NUMBER(coding.quality, 1, 100)},
    {"layers", "N", ENCODE, "N layers, each doubling the bytes", .set = set_layers, .low = 1,
     .high = UINT16_MAX},
    {"verify", NULL, ENCODE, "keep the file only if it holds all that the input does",
     SWITCH(verify)},

    {"ht", NULL, ENCODE | TRANSCODE, "the HTJ2K block coder, which .jph and .jhc imply",
     .set = set_constant, FIELD(coder), .low = CODER_HT, .heading = "Coding"},
    {"classic", NULL, ENCODE | TRANSCODE, "the Part 1 block coder", .set = set_constant,
     FIELD(coder), .low = CODER_CLASSIC},
    {"preset", "NAME", ENCODE, "one of the sets below, which later options override",
     .set = set_preset, .expects = "archive, geo, dicom-ht, cinema2k or cinema4k"},
    {"fps", "N", ENCODE, "the frame rate of a cinema preset (24)", NUMBER(frame_rate, 1, 240)},
    {"wavelet", "5/3|9/7", ENCODE, "(5/3 if lossless, else 9/7)",
     WORD(coding.wavelet, GPUJ2K_WAVELET_53)},
    {"levels", "N", ENCODE, "wavelet levels (5, or fewer for a small tile)", .set = set_levels,
     .high = GPUJ2K_MAX_RESOLUTIONS - 1},
    {"no-mct", NULL, ENCODE, "no colour transform", FLAG(GPUJ2K_NO_COLOUR_TRANSFORM)},
    {"mct", NULL, ENCODE, "a colour transform, even if JPEG 2000 input had none",
     SWITCH(wants_colour_transform)},
    {"guard-bits", "N", ENCODE, "(2)", NUMBER(coding.guard_bits, 1, 7)},
    {"block", "WxH", ENCODE, "the size of code-blocks (64x64)", .set = set_block_size,
     .expects = "powers of two from 4 to 1024 whose product is at most 4096, such as 32x32"},
    {"block-style", "bypass,reset,termall,causal,pterm,segsym", ENCODE, "any of these, or none",
     .set = set_word_bits, FIELD(coding.block_style)},

    {"tile", "WxH", ENCODE, "the size of tiles (none)", .set = set_tile, .heading = "Organisation",
     .expects = "a size such as 1024x1024, or \"none\""},
    {"precincts", "WxH[,WxH...]", ENCODE,
     "from the highest resolution down; the last repeats (none)", .set = set_precincts,
     .expects = "powers of two up to 32768, such as 256x256,128x128"},
    {"order", "LRCP|RLCP|RPCL|PCRL|CPRL", ENCODE, "the progression (LRCP)",
     WORD(coding.order, GPUJ2K_LRCP)},
    {"tile-parts", "none|R|L|C", ENCODE, "a tile-part for each resolution, layer or component",
     WORD(coding.tile_parts, GPUJ2K_PARTS_NONE)},
    {"plt", NULL, ENCODE, "index the packets' lengths", FLAG(GPUJ2K_PLT)},
    {"tlm", NULL, ENCODE, "index the tile-parts' lengths", FLAG(GPUJ2K_TLM)},
    {"sop", NULL, ENCODE, "mark the start of each packet", FLAG(GPUJ2K_SOP)},
    {"eph", NULL, ENCODE, "mark the end of each packet header", FLAG(GPUJ2K_EPH)},
    {"no-plt", NULL, ENCODE, "undo a preset's --plt", NO_FLAG(GPUJ2K_PLT)},
    {"no-tlm", NULL, ENCODE, "undo a preset's --tlm", NO_FLAG(GPUJ2K_TLM)},
    {"no-sop", NULL, ENCODE, "undo a preset's --sop", NO_FLAG(GPUJ2K_SOP)},
    {"no-eph", NULL, ENCODE, "undo a preset's --eph", NO_FLAG(GPUJ2K_EPH)},
    {"comment", "TEXT", ENCODE, "a comment in the codestream", .set = set_comment,
     .expects = "a text of at most 65531 bytes"},

    {"reduce", "N", DECODE, "halve the size N times",
     NUMBER(view.reduce, 0, GPUJ2K_MAX_RESOLUTIONS - 1), .heading = "Less of the image"},
    {"region", "X,Y,W,H", DECODE, "a rectangle, in full-resolution pixels from the corner",
     .set = set_region, .expects = "a corner and a size, such as 1024,0,512,512"},
    {"layers", "N", DECODE, "only the first N quality layers", NUMBER(view.layers, 1, UINT16_MAX)},
    {"components", "A,B,...", DECODE, "only these channels, counted from 0, in this order",
     .set = set_components, .expects = "channel numbers, such as 0 or 2,1,0"},
    {"partial", NULL, DECODE, "give what a cut or damaged file still holds", .set = set_bits,
     FIELD(view.flags), .low = GPUJ2K_ACCEPT_PARTIAL},

    {"resize", "WxH", DECODE, "resample to this size; 800x or x600 keeps the aspect",
     .set = set_resize, .expects = "a size such as 800x600, 800x or x600", .heading = "Output"},
    {"filter", "catmull-rom|nearest|bilinear|bicubic|fast-bicubic", DECODE,
     "how to resample (catmull-rom)", WORD(view.filter, GPUJ2K_FILTER_CATMULL_ROM)},
    {"coarse", NULL, DECODE, "resample from the smallest resolution that covers the size",
     .set = set_bits, FIELD(view.resize_flags), .low = GPUJ2K_RESIZE_COARSELY},
    {"tiff", "lzw,deflate,packbits,tiled,planar,big-endian,bigtiff,packed", DECODE,
     "the form of TIFF output (uncompressed strips)", .set = set_word_bits,
     FIELD(output_form.tiff_forms)},

    {"backend", "auto|cpu|cuda", EVERY, "(GPUJ2K_BACKEND, or auto: whichever finishes first)",
     WORD(config.backend, GPUJ2K_AUTO), .heading = "Resources"},
    {"device", "N[,N...]", EVERY, "the GPUs to use (0)", .set = set_devices,
     .expects = "up to 64 device numbers, such as 0 or 0,1"},
    {"threads", "N", EVERY, "CPU threads (all that this process may use)",
     NUMBER(config.threads, 1, 1024)},
    {"max-memory", "SIZE", EVERY, "host memory (half of the machine's)", LIMIT(max_host_bytes)},
    {"max-device-memory", "SIZE", EVERY, "memory on each GPU (half of what is free)",
     LIMIT(max_device_bytes)},
    {"max-samples", "N", EVERY, "samples in one request (64G)", LIMIT(max_samples)},
    {"max-work-items", "N", EVERY, "packets and code-blocks in one tile (32M)",
     LIMIT(max_work_items)},
    {"max-metadata", "SIZE", EVERY, "metadata in one file (256M)", LIMIT(max_metadata_bytes)},

    {"verbose", NULL, EVERY, "show the back end and timings", SWITCH(verbose), .letter = 'v',
     .heading = "Messages"},
    {"quiet", NULL, EVERY, "show errors only", SWITCH(quiet), .letter = 'q'},
    {"json", NULL, EVERY, "print a line of JSON for each file", SWITCH(json)},
    {"help", NULL, EVERY, "show this help", SWITCH(help), .letter = 'h'},
    {"version", NULL, EVERY, "show the version", SWITCH(version)},
    {0}};

#define CINEMA_OPTIONS "--wavelet 9/7 --block 32x32 --order CPRL --tile-parts C --tlm"
#define CINEMA_RULES                                                                               \
    "Precincts are 256x256, and 128x128 at the lowest resolution. A frame is capped at 1302083\n"  \
    "bytes and a component at 1041666, or less in proportion above 24 --fps.\n"

const preset preset_table[] = {
    {"archive", "lossless preservation masters",
     "--order RPCL --tile 1024x1024 --precincts 256x256,256x256,128x128 --layers 6\n"
     "--sop --eph --block-style segsym --plt",
     .extension = "jp2"},
    {"geo", "lossless scenes with fast regions",
     "--order RPCL --tile 1024x1024 --precincts 256x256 --tlm --plt", .extension = "jp2"},
    {"dicom-ht", "DICOM's HTJ2K Lossless RPCL transfer syntax, 1.2.840.10008.1.2.4.202",
     "--ht --order RPCL --tile-parts R --tlm",
     "A bare, lossless codestream with 5 levels, or as many as bring the image down to 64x64.",
     .extension = "jhc", .thumbnail_side = 64, .must_be_bare = true, .must_be_lossless = true},
    {"cinema2k", "the DCI 2K profile", CINEMA_OPTIONS " --levels 5 --guard-bits 1",
     CINEMA_RULES "The input has three components of 12 bits, or of 16 as in a DCDM, and at "
                  "most\n2048x1080 pixels. --fps is at most 60.",
     .extension = "j2c", .profile = GPUJ2K_PROFILE_CINEMA_2K, .max_width = 2048, .max_height = 1080,
     .max_frame_rate = 60},
    {"cinema4k", "the DCI 4K profile, with its 2K image first",
     CINEMA_OPTIONS " --levels 6 --guard-bits 2",
     CINEMA_RULES "The input has three components of 12 bits, or of 16 as in a DCDM, and at "
                  "most\n4096x2160 pixels. --fps is at most 30.",
     .extension = "j2c", .profile = GPUJ2K_PROFILE_CINEMA_4K, .max_width = 4096, .max_height = 2160,
     .max_frame_rate = 30},
    {0}};
