/* A JSON object as lines for people to read. */
#include "cli/messages/text.h"

#include <math.h>
#include <string.h>

enum { LABEL_COLUMNS = 18, LONG_TEXT_BYTES = 400 };

static int print_label(const char *key) {
    for (const char *at = key; *at; at++)
        (void)putchar(*at == '_' ? ' ' : *at);
    return (int)strlen(key);
}

static void print_text(const char *text) {
    char start[LONG_TEXT_BYTES + 1];
    const int length = snprintf(start, sizeof start, "%s", text);
    print_escaped(stdout, start);
    if (length > LONG_TEXT_BYTES)
        (void)fputs("... (--json shows it all)", stdout);
}

static void print_value(const cJSON *value) {
    if (cJSON_IsString(value))
        print_text(value->valuestring);
    else if (cJSON_IsNumber(value) && isnan(value->valuedouble))
        (void)fputs("none", stdout);
    else if (cJSON_IsNumber(value))
        (void)printf(value->valuedouble < 1e6 ? "%.7g" : "%.0f", value->valuedouble);
    else if (cJSON_IsBool(value))
        (void)fputs(cJSON_IsTrue(value) ? "yes" : "no", stdout);
    for (const cJSON *item = value->child; item; item = item->next) {
        if (item->string) {
            (void)print_label(item->string);
            (void)putchar(' ');
        }
        print_value(item);
        if (item->next)
            (void)fputs(", ", stdout);
    }
}

/* A line for each object, or for each run of equal ones. */
static void print_rows(const cJSON *first) {
    for (const cJSON *row = first; row; row = row->next) {
        if (row != first)
            (void)printf("\n%*s", LABEL_COLUMNS, "");
        unsigned repeats = 1;
        for (; cJSON_Compare(row, row->next, true); row = row->next)
            repeats++;
        if (repeats > 1)
            (void)printf("%u with ", repeats);
        print_value(row);
    }
}

void table_print(cJSON *object) {
    for (const cJSON *field = object ? object->child : NULL; field; field = field->next) {
        if (cJSON_IsArray(field) && !field->child)
            continue;
        const int width = print_label(field->string);
        (void)printf("%*s", width < LABEL_COLUMNS ? LABEL_COLUMNS - width : 2, "");
        if (cJSON_IsArray(field) && cJSON_IsObject(field->child))
            print_rows(field->child);
        else
            print_value(field);
        (void)putchar('\n');
    }
    cJSON_Delete(object);
}
