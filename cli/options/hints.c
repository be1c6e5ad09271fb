/* The flags of opj_compress, opj_decompress and OpenJPH's tools, and what they are called here. */
#include "cli/options/table.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *word, *when_encoding, *when_decoding;
} hints[] = {
    {"-r", "write --ratio R[,R...]", "write --reduce N"},
    {"-t", "write --tile WxH", "write --region X,Y,W,H"},
    {"-n", "write --levels N, which is one less than the number of resolutions", NULL},
    {"-I", "write --wavelet 9/7, which --ratio, --bytes, --psnr and --quality imply", NULL},
    {"-b", "write --block WxH", NULL},
    {"-c", "write --precincts WxH[,WxH...]", "write --components A,B,..."},
    {"-p", "write --order LRCP|RLCP|RPCL|PCRL|CPRL", NULL},
    {"-M", "write --block-style bypass,reset,termall,causal,pterm,segsym", NULL},
    {"-F", "write --raw WxHxC:u12", NULL},
    {"-C", "write --comment TEXT", NULL},
    {"-SOP", "write --sop", NULL},
    {"-EPH", "write --eph", NULL},
    {"-PLT", "write --plt", NULL},
    {"-TLM", "write --tlm", NULL},
    {"-TP", "write --tile-parts R|L|C", NULL},
    {"-POC", "write --progressions R0,C0,L1,R1,C1,ORDER[/...], which is for every tile", NULL},
    {"-ROI", "write --raise C,PLANES", NULL},
    {"-mct", "write --no-mct to turn the colour transform off", NULL},
    {"-GuardBits", "write --guard-bits N", NULL},
    {"-cinema2K", "write --preset cinema2k --fps N", NULL},
    {"-cinema4K", "write --preset cinema4k", NULL},
    {"-ImgDir", "write DIR --out-dir DIR", "write DIR --out-dir DIR"},
    {"-OutFor", "write --format EXT", "write --format EXT"},
    {"-l", NULL, "write --layers N"},
    {"-d", NULL, "write --region X,Y,W,H, with a size in place of the far corner"},
    {"-allow-partial", NULL, "write --partial"},
    {"-upsample", NULL, "PNG, TIFF and PNM output is always upsampled"},
    {"-force-rgb", NULL, "PNG, TIFF and PNM output always turns sYCC into RGB"},
    {"-reversible", "lossless is the default, and --quality is lossy", NULL},
    {"-qstep", "write --quality 1..100", NULL},
    {"-num_decomps", "write --levels N", NULL},
    {"-skip_res", NULL, "write --reduce N"}};

/* Our -q takes no value, so a number after it is meant as opj_compress means it. */
static bool is_numbers(const char *word) {
    return word && *word && !word[strspn(word, "0123456789.,")];
}

const char *hint_for(const char *word, const char *next_word, uint32_t command) {
    if (command == COMMAND_ENCODE && !strcmp(word, "-q") && is_numbers(next_word))
        return "write --psnr DB[,DB...]";
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (!strcmp(hints[i].word, word))
            return command == COMMAND_DECODE ? hints[i].when_decoding : hints[i].when_encoding;
    return NULL;
}
