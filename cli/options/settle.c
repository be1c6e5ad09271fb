/* The rules that bind options to one another and to the names. */
#include "cli/messages/text.h"
#include "cli/options/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Leaves the inputs in `names`, and a single output in `output`. */
static bool settle_files(settings *asked) {
    if (asked->out_dir)
        return (!asked->output || complain("give -o or --out-dir, not both")) &&
               (asked->name_count || asked->files_from || complain("name some inputs"));
    if (asked->mirror_from)
        return complain("--mirror-from needs --out-dir");
    const bool decodes = asked->command == COMMAND_DECODE;
    if ((asked->files_from && !decodes) || asked->recursive)
        return complain("--%s needs --out-dir", asked->recursive ? "recursive" : "files-from");
    if (!asked->output && asked->name_count >= (asked->files_from ? 1U : 2U))
        asked->output = asked->names[--asked->name_count];
    if (asked->name_count > 1 && !decodes)
        return complain("there are too many names; several inputs need --out-dir DIR");
    asked->is_batch = asked->joins =
        decodes && (asked->name_count > 1 || asked->files_from ||
                    (asked->name_count && path_is_folder(asked->names[0])));
    if (!asked->output || !(asked->name_count || asked->joins))
        return complain("name an input and an output");
    if (path_is_standard(asked->output) && asked->json)
        return complain("--json and the image cannot both go to standard output");
    if (path_is_standard(asked->output) && isatty(STDOUT_FILENO))
        return complain("an image is not written to a terminal; redirect the output");
    return true;
}

static const char *default_extension(const settings *asked) {
    if (asked->output)
        return path_extension(asked->output);
    if (asked->command == COMMAND_DECODE)
        return "tif"; /* it holds every depth, sign and number of channels */
    if (asked->preset.flags & GPUJ2K_PRESET_USUALLY_BARE)
        return asked->coder == CODER_HT ? "jhc" : "j2c";
    return asked->coder == CODER_HT ? "jph" : "jp2";
}

static bool extension_is(const settings *asked, const char *name) {
    return !strncasecmp(asked->extension, name, strlen(name));
}

static bool settle_format(settings *asked) {
    asked->extension =
        asked->extension ? asked->extension + (*asked->extension == '.') : default_extension(asked);
    write_options *form = &asked->output_form;
    form->format = format_of_extension(asked->extension);
    form->output_flags |= (extension_is_gzip(asked->extension) ? OUTPUT_GZIP : 0U) |
                          (asked->verify ? OUTPUT_DURABLE : 0U);
    const bool decodes = asked->command == COMMAND_DECODE;
    const char *choices = decodes ? "png, tif, jpg, pnm, ppm, pgm, pbm, pam, pfm, pgx or raw"
                                  : "jp2, jph, j2k, j2c, jpc or jhc";
    if (!*asked->extension)
        return complain("the output has no extension; give --format with %s", choices);
    if (form->format == FORMAT_UNKNOWN || decodes == (form->format == FORMAT_JPEG2000))
        return complain("cannot write \"%s\"; the extension or --format must be %s",
                        asked->extension, choices);
    if (form->is_interleaved && !(decodes ? form->format == FORMAT_RAW : asked->raw_layout != NULL))
        return complain("--interleaved needs %s", decodes ? "raw output" : "--raw");
    if (form->quality && form->format != FORMAT_JPEG)
        return complain("--quality needs JPEG output");
    const uint32_t compressions = TIFF_FORM_LZW | TIFF_FORM_DEFLATE | TIFF_FORM_PACKBITS;
    if (__builtin_popcount(form->tiff_forms & compressions) > 1)
        return complain("--tiff takes only one of lzw, deflate and packbits");
    return !form->tiff_forms || form->format == FORMAT_TIFF || complain("--tiff needs TIFF output");
}

static bool check_joining(const settings *asked) {
    const write_options *form = &asked->output_form;
    const bool is_for_frames = form->format == FORMAT_PNM || form->format == FORMAT_PGM ||
                               form->format == FORMAT_PAM || form->format == FORMAT_RAW;
    if (!asked->joins)
        return true;
    if (form->format != FORMAT_TIFF && !(is_for_frames && path_is_standard(asked->output)))
        return complain("several inputs need --out-dir DIR, or go into one TIFF file, or to "
                        "standard output as ppm, pgm, pam or raw");
    return !(asked->skip_existing || form->tiff_forms & TIFF_FORM_CLOUD) ||
           complain(
               "--skip-existing and --tiff cog need an output for each input; give --out-dir DIR");
}

static bool settle_coder(settings *asked) {
    if (extension_is(asked, "jph") || extension_is(asked, "jhc")) {
        if (asked->coder == CODER_CLASSIC)
            return complain(".jph and .jhc hold HTJ2K; for --classic write .jp2 or .j2k");
        asked->coder = CODER_HT;
    }
    const bool is_boxed = extension_is(asked, "jp2") || extension_is(asked, "jph");
    if (asked->coder == CODER_HT && extension_is(asked, "jp2"))
        return complain("a .jp2 file cannot hold HTJ2K; write .jph, or .jhc for a bare codestream");
    if (asked->xml_count && !is_boxed)
        return complain("--xml needs a file with boxes; write .jp2 or .jph");
    asked->coding.flags |=
        (asked->coder == CODER_HT ? GPUJ2K_HT : 0) | (is_boxed ? GPUJ2K_BOXED : 0);
    return asked->coder || asked->command != COMMAND_TRANSCODE ||
           (is_boxed && asks_to_reorganise(asked)) || complain("transcode needs --ht or --classic");
}

static bool settle_layers(settings *asked) {
    gpuj2k_coding *coding = &asked->coding;
    if ((asked->target != TARGET_NONE) + (coding->quality != 0) + asked->states_max_error > 1)
        return refuse_two_targets();
    if (asked->states_max_error && !coding->max_error && asks_for_loss(asked))
        return complain("--max-error 0 means lossless, which needs the 5/3 wavelet");
    if (asked->targets.count > 1 || asked->target == TARGET_PSNR) {
        if (asked->layers && asked->layers != asked->targets.count)
            return complain("--layers asks for %u layers, but the list gives %u", asked->layers,
                            asked->targets.count);
        coding->layers = asked->targets.count;
    }
    const bool is_requested = !asked->has_preset || asked->layers ||
                              (asked->targets.count > 1 && !asked->has_preset_targets);
    if (coding->layers > 1 && asked->coder == CODER_HT && !is_requested)
        return complain("the preset has %u quality layers, and OpenJPH reads HTJ2K with only one; "
                        "give --layers 1, or --layers %u to have them all the same",
                        coding->layers, coding->layers);
    if (asked->has_preset && asked->coder == CODER_HT &&
        coding->block_style & ~(uint32_t)GPUJ2K_CAUSAL)
        return complain(
            "the only block style of HTJ2K is causal; --block-style none undoes a preset's");
    const bool has_layers = coding->layers > 1 || (coding->flags & GPUJ2K_KEEP_LAYERS);
    return !(coding->flags & GPUJ2K_HT_SETS) || (asked->coder == CODER_HT && has_layers) ||
           complain("--ht-sets needs HTJ2K with several layers");
}

bool asks_for_loss(const settings *asked) {
    const bool ends_whole =
        asked->target == TARGET_RATIO && asked->targets.values[asked->targets.count - 1] == 1;
    return asked->coding.wavelet == GPUJ2K_WAVELET_97 || asked->coding.quality ||
           asked->coding.max_error || asks_for_cinema(asked) || asked->sub_level ||
           (asked->target && !ends_whole);
}

static bool settle_imf(settings *asked) {
    enum { SUB_LEVEL_UNIT = 16 };
    if (!asks_for_imf(asked))
        return !(asked->main_level || asked->sub_level) ||
               complain("--main-level and --sub-level need an IMF preset, such as imf4k");
    asked->coding.profile += asked->sub_level * SUB_LEVEL_UNIT + asked->main_level;
    return asked->frame_rate != 0 || asked->command == COMMAND_CHECK ||
           complain("an IMF preset needs --fps, since its levels are rates");
}

static bool check_preset(const settings *asked) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    gpuj2k_coding coding = asked->coding;
    coding.target_bytes =
        asks_for_loss(asked); /* a ratio is not in bytes until there is an image */
    if (asked->meaning.xyz_from && !asks_for_cinema(asked))
        return complain("--xyz-from needs --preset cinema2k or cinema4k");
    if (asked->meaning.wants_srgb && asks_for_cinema(asked))
        return complain("a cinema frame is X'Y'Z', so it cannot have --srgb");
    if (!asked->preset.name)
        return asked->frame_rate == 0 || complain("--fps needs a cinema or IMF preset");
    return gpuj2k_preset_fit(asked->preset.name, asked->frame_rate, NULL, &coding, &report) ==
               GPUJ2K_OK ||
           complain("%s", report.message);
}

static bool check_colour_transform(const settings *asked) {
    return !asked->wants_colour_transform || !(asked->coding.flags & GPUJ2K_NO_COLOUR_TRANSFORM) ||
           complain("give only one of --mct and --no-mct");
}

static bool check_map(const settings *asked) {
    const file_format format =
        asked->map ? format_of_extension(path_extension(asked->map)) : FORMAT_PNG;
    /* JPEG would blur a map in which only identical pixels are black. */
    return (format != FORMAT_UNKNOWN && format != FORMAT_JPEG2000 && format != FORMAT_JPEG) ||
           complain("--map takes the name of a lossless picture, such as map.png");
}

read_options reading_options(const settings *asked, const char *path) {
    /* The library's defaults, which it applies to JPEG 2000 input alone. */
    const uint64_t usual_samples = (uint64_t)64 << 30, usual_metadata_bytes = (uint64_t)256 << 20;
    const gpuj2k_config *config = &asked->config;
    return (read_options){.path = path,
                          .raw_layout = asked->raw_layout,
                          .is_interleaved = asked->output_form.is_interleaved,
                          .max_bytes = asked->memory_limit,
                          .max_samples = config->max_samples ? config->max_samples : usual_samples,
                          .max_metadata_bytes = config->max_metadata_bytes
                                                    ? config->max_metadata_bytes
                                                    : usual_metadata_bytes};
}

bool settle(settings *asked) {
    gpuj2k_machine machine = GPUJ2K_INIT(gpuj2k_machine);
    (void)gpuj2k_get_machine(&machine);
    asked->machine_threads = machine.threads;
    asked->memory_limit =
        asked->config.max_host_bytes ? asked->config.max_host_bytes : machine.memory_bytes / 2;
    if (asked->meaning.strips && asked->meaning.keeps_metadata)
        return complain("give only one of --strip and --keep-metadata");
    if (asked->input) {
        memmove((void *)(asked->names + 1), (const void *)asked->names,
                asked->name_count++ * sizeof *asked->names);
        asked->names[0] = asked->input;
    }
    asked->is_batch = asked->out_dir || asked->command == COMMAND_CHECK;
    switch (asked->command) {
    case COMMAND_DEVICES:
        return !asked->name_count || complain("devices takes no names");
    case COMMAND_EXEC:
        return complain("name a program, right after exec");
    case COMMAND_INFO:
        if (asked->box && (asked->name_count > 1 || asked->json))
            return complain("--box prints one file's box as it is, with no JSON");
        if (asked->has_preset)
            return !asked->name_count || complain("--preset shows a preset, and no other file");
        return asked->name_count || complain("name a file");
    case COMMAND_CHECK:
        asked->coding.flags |= asked->coder == CODER_HT ? GPUJ2K_HT : 0U;
        return (asked->name_count || asked->files_from || complain("name some files")) &&
               settle_layers(asked) && settle_imf(asked) && check_preset(asked) &&
               check_colour_transform(asked);
    case COMMAND_COMPARE:
        return (asked->name_count == 2 || complain("name two images")) && check_map(asked);
    case COMMAND_DECODE:
        if (asked->part.size == SIZE_FULL && (asked->view.filter || asked->view.resize_flags))
            return complain("--filter and --coarse need --resize");
        return settle_files(asked) && settle_format(asked) && check_joining(asked);
    default:
        return settle_files(asked) && settle_format(asked) && settle_coder(asked) &&
               settle_layers(asked) && settle_imf(asked) && check_preset(asked) &&
               check_colour_transform(asked);
    }
}
