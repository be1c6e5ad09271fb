#include "cli/messages/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { LAST_CHARACTER = 0x10FFFF };

/* Guarded by the lock of stderr, and atomic only because ThreadSanitizer cannot see that lock. */
static _Atomic bool status_is_shown;

/* Whatever the user's locale, names and JSON are taken for UTF-8. */
static locale_t utf8_locale;
static void find_utf8_locale(void) { utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL); }

/* Control characters, and bytes that are no character, are written as their numbers. */
static void print_with_escapes(FILE *stream, const char *text, const char *escape) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, find_utf8_locale);
    const locale_t before = uselocale(utf8_locale);
    for (size_t left = strlen(text), length; left; left -= length, text += length) {
        wchar_t character;
        length = mbrtowc(&character, text, left, &(mbstate_t){0});
        const bool is_character = length <= left && character <= LAST_CHARACTER;
        length = is_character ? length : 1;
        if (is_character && (character > UINT8_MAX || !iswcntrl((wint_t)character)))
            (void)fwrite(text, 1, length, stream);
        else
            (void)fprintf(stream, "%s%02x", escape,
                          is_character ? (uint8_t)character : (uint8_t)*text);
    }
    (void)uselocale(before);
}

void print_escaped(FILE *stream, const char *text) { print_with_escapes(stream, text, "\\x"); }

void show_status(const char *line) {
    flockfile(stderr);
    if (line || status_is_shown)
        (void)fprintf(stderr, "\r\x1B[K%s", line ? line : "");
    status_is_shown = line != NULL;
    (void)fflush(stderr);
    funlockfile(stderr);
}

void say(const char *format, ...) {
    char line[8192];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flockfile(stderr);
    show_status(NULL);
    (void)fputs("gpuj2k: ", stderr);
    print_escaped(stderr, line);
    (void)fputc('\n', stderr);
    funlockfile(stderr);
}

cJSON *json_text(const void *bytes, size_t size) {
    const char *from = bytes;
    while (size && !from[size - 1]) /* some writers count a terminator */
        size--;
    char *text = calloc(size + 1, 1);
    for (size_t i = 0; text && i < size; i++)
        text[i] = from[i] ? from[i] : ' ';
    cJSON *string = text ? cJSON_CreateString(text) : NULL;
    free(text);
    return string;
}

void json_add(cJSON *parent, const char *key, cJSON *item) {
    if (!(key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item)))
        cJSON_Delete(item);
}

cJSON *json_append_object(cJSON *array) {
    cJSON *object = cJSON_CreateObject();
    if (cJSON_AddItemToArray(array, object))
        return object;
    cJSON_Delete(object);
    return NULL;
}

void json_add_text(cJSON *object, const char *key, const char *text) {
    json_add(object, key, json_text(text, strlen(text)));
}

void json_print(cJSON *object) {
    char *line = cJSON_PrintUnformatted(object);
    flockfile(stdout);
    show_status(NULL);
    /* cJSON lets DEL and the C1 controls through. */
    print_with_escapes(stdout, line ? line : "{\"error\":\"out of memory\"}", "\\u00");
    (void)putchar('\n');
    (void)fflush(stdout);
    funlockfile(stdout);
    cJSON_free(line);
    cJSON_Delete(object);
}

void add_advice(remarks *notes, const char *advice) {
    const size_t used = strlen(notes->error);
    (void)snprintf(notes->error + used, sizeof notes->error - used, "; %s", advice);
}

static size_t line_length(const char *line) { return strcspn(line, "\n"); }
static const char *next_line(const char *line) {
    line += line_length(line);
    return *line ? line + 1 : line;
}

void tell_remarks(const char *path, remarks *notes, bool is_quiet) {
    path = path_is_standard(path) ? "standard input" : path;
    for (const char *line = notes->warnings; *line && !is_quiet; line = next_line(line))
        say("%s: warning: %.*s", path, (int)line_length(line), line);
    if (notes->over_memory_limit)
        add_advice(notes, "--max-memory lifts this limit");
    if (notes->error[0])
        say("%s: %s", path, notes->error);
}

void json_add_lines(cJSON *object, const char *key, const char *lines) {
    cJSON *list = cJSON_AddArrayToObject(object, key);
    for (const char *line = lines; *line; line = next_line(line))
        json_add(list, NULL, json_text(line, line_length(line)));
}

void add_remarks_to_json(cJSON *object, const remarks *notes) {
    json_add_lines(object, "warnings", notes->warnings);
    if (notes->error[0])
        json_add_text(object, "error", notes->error);
}
