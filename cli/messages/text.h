/* Messages and JSON. Whatever a file or its name holds, no control character gets through. */
#ifndef CLI_MESSAGES_TEXT_H
#define CLI_MESSAGES_TEXT_H

#include "imageio/files/files.h"

#include <cjson/cJSON.h>
#include <stdio.h>

/* A line on standard error, after the program's name. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
#define complain(...) (say(__VA_ARGS__), false)
/* A line on standard error that the next message overwrites. NULL removes it. */
void show_status(const char *line);

void print_escaped(FILE *stream, const char *text);
/* A JSON string. A byte that is not UTF-8 is printed as the character of its number, as in Latin-1.
 */
cJSON *json_text(const void *bytes, size_t size);
/* Adds to an object, or with no key to an array. */
void json_add(cJSON *parent, const char *key, cJSON *item);
cJSON *json_append_object(cJSON *array);
void json_add_text(cJSON *object, const char *key, const char *text);
void json_add_lines(cJSON *object, const char *key, const char *lines); /* as an array */
/* Each prints on standard output, as one line or as a table, and frees the object. */
void json_print(cJSON *object);
void table_print(cJSON *object);

void add_advice(remarks *notes, const char *advice);
/* Says a file's warnings, unless quiet, and its error. */
void tell_remarks(const char *path, remarks *notes, bool is_quiet);
void add_remarks_to_json(cJSON *object, const remarks *notes);

#endif
