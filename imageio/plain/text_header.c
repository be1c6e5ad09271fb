#include "imageio/drivers.h"

#include <ctype.h>
#include <string.h>

static void skip_comment(text_cursor *text) {
    if (text->at < text->end && *text->at == '#')
        while (text->at < text->end && *text->at != '\n' && *text->at != '\r')
            text->at++;
}

void skip_space_and_comments(text_cursor *text) {
    for (skip_comment(text); text->at < text->end && isspace(*text->at); skip_comment(text))
        text->at++;
}

bool take_word(text_cursor *text, const char *word) {
    skip_space_and_comments(text);
    const size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

bool take_number(text_cursor *text, uint32_t *number) {
    skip_space_and_comments(text);
    const uint8_t *start = text->at;
    uint64_t value = 0;
    while (text->at < text->end && isdigit(*text->at) && value <= UINT32_MAX)
        value = value * 10 + (uint64_t)(*text->at++ - '0');
    *number = (uint32_t)value;
    return text->at > start && value <= UINT32_MAX;
}

static uint64_t count_headers(text_cursor text) {
    if (text.end - text.at <= 2 || text.at[0] != 'P' || !(isdigit(text.at[1]) || text.at[1] == 'G'))
        return 0;
    text_cursor header = {text.at + 2, text.end};
    uint32_t width;
    if (text.at[1] == 'G' || text.at[1] == '7' || !take_number(&header, &width))
        header.at = text.at + (text.end - text.at < 6 ? 2 : 6);
    const size_t size = (size_t)(header.at - text.at);
    uint64_t count = 0;
    for (const uint8_t *at = text.at; at; count++)
        at = memmem(at + size, (size_t)(text.end - at) - size, text.at, size);
    return count;
}

bool check_nothing_follows(text_cursor text, remarks *notes) {
    const size_t extra = (size_t)(text.end - text.at);
    skip_space_and_comments(&text);
    if (text.at == text.end)
        return true;
    /* The images of one file nearly always share their header, so that is what is counted. */
    const uint64_t further = count_headers(text);
    if (further)
        return refuse_several(
            further + 1, "one file after another",
            text.at[1] == 'G' ? NULL : "on standard input, --out-dir takes them as frames", notes);
    return refuse(notes, "it has %zu bytes more than its header accounts for", extra);
}

static size_t remaining(const text_cursor *text) { return (size_t)(text->end - text->at); }

/* Samples can look like white space, so only the size tells how long the header's last line is. */
bool find_samples(text_cursor *text, size_t size, remarks *notes) {
    text_cursor line = *text;
    while (line.at < line.end && (*line.at == ' ' || *line.at == '\t'))
        line.at++;
    skip_comment(&line);
    if (remaining(&line) > size && (*line.at == '\r' || *line.at == '\n'))
        *text = line;
    if (remaining(text) && !isspace(*text->at))
        return refuse(notes, "its header does not end with a line break");
    if (remaining(text) > size + 1 && text->at[0] == '\r' && text->at[1] == '\n')
        text->at++;
    if (remaining(text))
        text->at++;
    if (remaining(text) < size)
        return refuse(notes, "it is truncated: %zu of %zu bytes of samples are there",
                      remaining(text), size);
    return check_nothing_follows((text_cursor){text->at + size, text->end}, notes);
}
