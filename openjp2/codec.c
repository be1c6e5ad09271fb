#include "openjp2/codec.h"

#include <stdlib.h>
#include <string.h>

#include "gpuj2k/gpuj2k.h"
#include "openjp2/bytes.h"

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, build) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(build)

const char *opj_version(void) {
    return VERSION_TEXT(OPJ_VERSION_MAJOR, OPJ_VERSION_MINOR, OPJ_VERSION_BUILD);
}

OPJ_BOOL opj_has_thread_support(void) { return OPJ_TRUE; }

int opj_get_num_cpus(void) {
    gpuj2k_machine machine = GPUJ2K_INIT(gpuj2k_machine);
    (void)gpuj2k_get_machine(&machine);
    return (int)machine.threads;
}

/* To OpenJPEG, no threads means the caller's alone. */
static uint32_t threads_for(long asked) { return (uint32_t)LARGER(SMALLER(asked, INT32_MAX), 1); }

opj_codec_t *codec_create(size_t size, bool is_decoder, OPJ_CODEC_FORMAT format,
                          void (*release)(codec *self)) {
    const char *threads = getenv("OPJ_NUM_THREADS");
    const bool is_limited = threads && *threads && strcmp(threads, "ALL_CPUS") != 0;
    codec *self = calloc(1, size);
    if (self)
        *self = (codec){.is_decoder = is_decoder,
                        .format = format,
                        .threads = is_limited ? threads_for(strtol(threads, NULL, 10)) : 0,
                        .release = release};
    return (opj_codec_t *)self;
}

void *codec_of(opj_codec_t *handle, bool is_decoder) {
    codec *self = (codec *)handle;
    if (self && self->is_decoder != is_decoder) {
        (void)fail(&self->say, "this call needs a %scompressor", is_decoder ? "de" : "");
        return NULL;
    }
    return self;
}

void opj_destroy_codec(opj_codec_t *p_codec) {
    codec *self = (codec *)p_codec;
    if (self)
        self->release(self);
    free(self);
}

OPJ_BOOL opj_codec_set_threads(opj_codec_t *p_codec, int num_threads) {
    codec *self = (codec *)p_codec;
    if (!self)
        return OPJ_FALSE;
    if (num_threads < 0)
        return fail(&self->say, "a codec cannot have %d threads", num_threads);
    self->threads = threads_for(num_threads);
    return OPJ_TRUE;
}

static bool set_handler(opj_codec_t *handle, message_kind kind, opj_msg_callback callback,
                        void *user) {
    codec *self = (codec *)handle;
    if (!self)
        return false;
    self->say.callbacks[kind] = callback;
    self->say.users[kind] = user;
    return true;
}

OPJ_BOOL opj_set_info_handler(opj_codec_t *p_codec, opj_msg_callback p_callback,
                              void *p_user_data) {
    return set_handler(p_codec, MESSAGE_INFO, p_callback, p_user_data);
}

OPJ_BOOL opj_set_warning_handler(opj_codec_t *p_codec, opj_msg_callback p_callback,
                                 void *p_user_data) {
    return set_handler(p_codec, MESSAGE_WARNING, p_callback, p_user_data);
}

OPJ_BOOL opj_set_error_handler(opj_codec_t *p_codec, opj_msg_callback p_callback,
                               void *p_user_data) {
    return set_handler(p_codec, MESSAGE_ERROR, p_callback, p_user_data);
}
