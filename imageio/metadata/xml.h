/* Small XML documents as trees, read by Expat, and text made safe to write into one. */
#ifndef IMAGEIO_METADATA_XML_H
#define IMAGEIO_METADATA_XML_H

#include "imageio/files/memory.h"

#include <stdio.h>

typedef struct xml_element {
    const char *name;        /* without any prefix */
    const char **attributes; /* names and values in turn, up to a NULL */
    const char *text;        /* of an element that has no children; never NULL */
    struct xml_element *child, *next;
} xml_element;

/* The root, which lives in the pool; NULL if the document is not well formed. */
const xml_element *xml_parse(const void *data, size_t size, memory_pool *pool);
/* Whether a document of any depth is well formed. The refusal starts with its verb. */
bool xml_check(const void *data, size_t size, remarks *notes);
/* These take NULL, and give NULL for what is not there. */
const char *xml_attribute(const xml_element *element, const char *name);
const xml_element *xml_descendant(const xml_element *element, const char *name); /* the first */
bool xml_is(const xml_element *element, const char *name);
/* Reads up to `most` finite numbers, apart by blanks or commas, and says how many there were. */
size_t xml_numbers(const char *text, double *numbers, size_t most);

/* Writes UTF-8 so that a reader which unescapes it `times` times gets it back. */
void xml_write_text(FILE *out, const char *text, uint32_t times);
void xml_write_attribute(FILE *out, const char *name, const char *value); /* unless that is NULL */
/* One more unescaping, for text that was escaped twice. NULL if memory is short. */
const char *xml_unescape(const char *text, memory_pool *pool);

typedef struct { /* being written to memory; must stay where it is */
    FILE *out;
    char *text;
    size_t size;
} xml_document;

bool xml_start(xml_document *document, remarks *notes);
/* Gives the text in the pool, with a NUL after its size, which is 0 unless the text is wanted. */
bool xml_finish(xml_document *document, bool is_wanted, memory_pool *pool, blob *text,
                remarks *notes);

#endif
