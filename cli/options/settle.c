/* The rules that bind options to one another and to the names. */
#include "cli/options/table.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Leaves the inputs in `names`, and a single output in `output`. */
static bool settle_files(settings *asked) {
    if (asked->out_dir)
        return (!asked->output || complain("give -o or --out-dir, not both")) &&
               (asked->name_count || asked->files_from || complain("name some inputs"));
    if (asked->files_from)
        return complain("--files-from needs --out-dir");
    if (!asked->output && asked->name_count == 2)
        asked->output = asked->names[--asked->name_count];
    if (asked->name_count > 1)
        return complain("there are too many names; several inputs need --out-dir DIR");
    if (!asked->output || !asked->name_count)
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
    if (asked->preset && (asked->preset->profile || asked->preset->must_be_bare))
        return asked->preset->extension;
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
    form->gzip = extension_is_gzip(asked->extension);
    const bool decodes = asked->command == COMMAND_DECODE;
    const char *choices = decodes ? "png, tif, pnm, ppm, pgm, pbm, pam, pgx or raw"
                                  : "jp2, jph, j2k, j2c, jpc or jhc";
    if (!*asked->extension)
        return complain("the output has no extension; give --format with %s", choices);
    if (form->format == FORMAT_UNKNOWN || decodes == (form->format == FORMAT_JPEG2000))
        return complain("cannot write \"%s\"; the extension or --format must be %s",
                        asked->extension, choices);
    const uint32_t compressions = TIFF_FORM_LZW | TIFF_FORM_DEFLATE | TIFF_FORM_PACKBITS;
    if (__builtin_popcount(form->tiff_forms & compressions) > 1)
        return complain("--tiff takes only one of lzw, deflate and packbits");
    return !form->tiff_forms || form->format == FORMAT_TIFF || complain("--tiff needs TIFF output");
}

static bool settle_coder(settings *asked) {
    if (extension_is(asked, "jph") || extension_is(asked, "jhc")) {
        if (asked->coder == CODER_CLASSIC)
            return complain(".jph and .jhc hold HTJ2K; for --classic write .jp2 or .j2k");
        asked->coder = CODER_HT;
    }
    const bool is_boxed = extension_is(asked, "jp2") || extension_is(asked, "jph");
    if (is_boxed && asked->preset && asked->preset->must_be_bare)
        return complain("the %s preset makes a bare codestream; write .jhc or .j2c",
                        asked->preset->name);
    if (asked->coder == CODER_HT && extension_is(asked, "jp2"))
        return complain("a .jp2 file cannot hold HTJ2K; write .jph, or .jhc for a bare codestream");
    asked->coding.flags |=
        (asked->coder == CODER_HT ? GPUJ2K_HT : 0) | (is_boxed ? GPUJ2K_BOXED : 0);
    return asked->coder || asked->command != COMMAND_TRANSCODE ||
           complain("transcode needs --ht or --classic");
}

static bool settle_layers(settings *asked) {
    gpuj2k_coding *coding = &asked->coding;
    if (asked->target && coding->quality)
        return complain("give only one of --ratio, --bytes, --psnr and --quality");
    if (asked->frame_rate && !coding->profile)
        return complain("--fps needs --preset cinema2k or cinema4k");
    if (asked->targets.count > 1 || asked->target == TARGET_PSNR) {
        if (asked->layers && asked->layers != asked->targets.count)
            return complain("--layers asks for %u layers, but the list gives %u", asked->layers,
                            asked->targets.count);
        coding->layers = asked->targets.count;
    }
    return coding->layers <= 1 || asked->coder != CODER_HT ||
           complain("HTJ2K is written with one quality layer; give one target, or --layers 1");
}

static bool check_map(const settings *asked) {
    const file_format format =
        asked->map ? format_of_extension(path_extension(asked->map)) : FORMAT_PNG;
    return (format != FORMAT_UNKNOWN && format != FORMAT_JPEG2000) ||
           complain("--map takes the name of a picture, such as map.png");
}

/* What the machine has, or what its container allows. */
static uint64_t memory_bytes(void) {
    const uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    char line[32];
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    const uint64_t allowed = file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    if (file)
        (void)fclose(file);
    return allowed && allowed < machine ? allowed : machine;
}

read_options reading_options(const settings *asked) {
    /* The library's defaults, which it applies to JPEG 2000 input alone. */
    const uint64_t usual_samples = (uint64_t)64 << 30, usual_metadata_bytes = (uint64_t)256 << 20;
    const gpuj2k_config *config = &asked->config;
    return (read_options){.raw_layout = asked->raw_layout,
                          .max_bytes = asked->memory_limit,
                          .max_samples = config->max_samples ? config->max_samples : usual_samples,
                          .max_metadata_bytes = config->max_metadata_bytes
                                                    ? config->max_metadata_bytes
                                                    : usual_metadata_bytes};
}

bool settle(settings *asked) {
    asked->memory_limit =
        asked->config.max_host_bytes ? asked->config.max_host_bytes : memory_bytes() / 2;
    if (asked->input) {
        memmove((void *)(asked->names + 1), (const void *)asked->names,
                asked->name_count++ * sizeof *asked->names);
        asked->names[0] = asked->input;
    }
    switch (asked->command) {
    case COMMAND_DEVICES:
        return !asked->name_count || complain("devices takes no names");
    case COMMAND_INFO:
        return asked->name_count || complain("name a file");
    case COMMAND_COMPARE:
        return (asked->name_count == 2 || complain("name two images")) && check_map(asked);
    case COMMAND_DECODE:
        if (!resizes(&asked->view) && (asked->view.filter || asked->view.resize_flags))
            return complain("--filter and --coarse need --resize");
        return settle_files(asked) && settle_format(asked);
    default:
        return settle_files(asked) && settle_format(asked) && settle_coder(asked) &&
               settle_layers(asked);
    }
}
