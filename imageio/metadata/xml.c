#include "imageio/metadata/xml.h"

#include "imageio/files/text.h"

#include <expat.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64 };

typedef struct {
    XML_Parser parser;
    memory_pool *pool;
    remarks ignored;
    xml_element *open[MAX_DEPTH];
    xml_element **link; /* where the next element hangs */
    uint32_t depth;
    bool has_failed;
    FILE *text; /* since the last tag */
    char *text_bytes;
    size_t text_size;
} tree_builder;

static void *checked(tree_builder *builder, void *memory) {
    builder->has_failed |= !memory;
    if (!memory)
        (void)XML_StopParser(builder->parser, XML_FALSE);
    return memory;
}

static char *copy_text(tree_builder *builder, const char *text, size_t size) {
    return checked(builder, pool_copy(builder->pool, text, size, &builder->ignored));
}

static const char *local_name(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static void start_element(void *user, const char *name, const char **attributes) {
    tree_builder *builder = user;
    const size_t count = (size_t)XML_GetSpecifiedAttributeCount(builder->parser);
    xml_element *element = checked(
        builder, builder->depth < MAX_DEPTH
                     ? pool_allocate(builder->pool, 1, sizeof *element + (count + 1) * sizeof name,
                                     &builder->ignored)
                     : NULL);
    if (!element)
        return;
    element->name = copy_text(builder, local_name(name), strlen(local_name(name)));
    element->text = "";
    element->attributes = (const char **)(element + 1);
    for (size_t i = 0; i < count; i++)
        element->attributes[i] = copy_text(builder, attributes[i], strlen(attributes[i]));
    *builder->link = builder->open[builder->depth++] = element;
    builder->link = &element->child;
    rewind(builder->text);
}

static void end_element(void *user, const char *name) {
    (void)name;
    tree_builder *builder = user;
    if (builder->has_failed)
        return;
    xml_element *element = builder->open[--builder->depth];
    builder->link = &element->next;
    builder->has_failed = fflush(builder->text) != 0;
    if (!element->child && !builder->has_failed)
        element->text = copy_text(builder, builder->text_bytes, builder->text_size);
}

static void add_text(void *user, const char *text, int size) {
    (void)fwrite(text, 1, (size_t)size, ((tree_builder *)user)->text);
}

const xml_element *xml_parse(const void *data, size_t size, memory_pool *pool) {
    xml_element *root = NULL;
    tree_builder builder = {.parser = XML_ParserCreate(NULL), .pool = pool, .link = &root};
    builder.text = open_memstream(&builder.text_bytes, &builder.text_size);
    while (size && !((const char *)data)[size - 1]) /* some writers count a terminator */
        size--;
    bool worked = builder.parser && builder.text && size <= INT_MAX;
    if (worked) {
        XML_SetUserData(builder.parser, &builder);
        XML_SetElementHandler(builder.parser, start_element, end_element);
        XML_SetCharacterDataHandler(builder.parser, add_text);
        XML_SetDefaultHandler(builder.parser, NULL); /* so that no entity of its own is expanded */
        worked = XML_Parse(builder.parser, data, (int)size, XML_TRUE) == XML_STATUS_OK;
    }
    if (builder.text)
        (void)fclose(builder.text);
    free(builder.text_bytes);
    XML_ParserFree(builder.parser);
    return worked && !builder.has_failed ? root : NULL;
}

bool xml_check(const void *data, size_t size, remarks *notes) {
    if (size > INT_MAX)
        return refuse(notes, "is larger than 2 GiB");
    XML_Parser parser = XML_ParserCreateNS(NULL, ' ');
    if (!parser)
        return refuse_memory(notes);
    XML_SetDefaultHandler(parser, NULL); /* as above */
    const bool is_well_formed = XML_Parse(parser, data, (int)size, XML_TRUE) == XML_STATUS_OK ||
                                refuse(notes, "is not well formed: %s, in line %ju",
                                       XML_ErrorString(XML_GetErrorCode(parser)),
                                       (uintmax_t)XML_GetCurrentLineNumber(parser));
    XML_ParserFree(parser);
    return is_well_formed;
}

bool xml_is(const xml_element *element, const char *name) {
    return element && !strcmp(element->name, name);
}

const char *xml_attribute(const xml_element *element, const char *name) {
    for (const char **pair = element ? element->attributes : NULL; pair && *pair; pair += 2)
        if (!strcmp(pair[0], name))
            return pair[1];
    return NULL;
}

const xml_element *xml_descendant(const xml_element *element, const char *name) {
    for (const xml_element *child = element ? element->child : NULL; child; child = child->next) {
        const xml_element *found = xml_is(child, name) ? child : xml_descendant(child, name);
        if (found)
            return found;
    }
    return NULL;
}

size_t xml_numbers(const char *text, double *numbers, size_t most) {
    size_t count = 0;
    for (char *end; text && count < most; text = end, count++) {
        text += strspn(text, ", \t\r\n");
        const double number = strtod(text, &end);
        if (end == text || !isfinite(number))
            break;
        numbers[count] = number;
    }
    return count;
}

static const struct {
    char character;
    const char *name;
} entities[] = {{'&', "amp;"}, {'<', "lt;"}, {'>', "gt;"}, {'"', "quot;"}, {'\'', "apos;"}};

/* XML has no place for most control characters, nor for U+FFFE and U+FFFF, even as references.
 * Text that is escaped twice can hold them, and other text gets a question mark. */
void xml_write_text(FILE *out, const char *text, uint32_t times) {
    const char *lead = times > 1 ? "&amp;" : "&";
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        size_t e = 0;
        while (e < COUNT_OF(entities) && entities[e].character != (char)*at)
            e++;
        const bool is_no_character = at[0] == 0xEF && at[1] == 0xBF && at[2] >= 0xBE;
        const uint32_t code = is_no_character ? 0xFFC0U | at[2] : *at;
        at += is_no_character ? 2 : 0;
        if (e < COUNT_OF(entities))
            (void)fprintf(out, "%s%s", lead, entities[e].name);
        else if (code >= ' ' && !is_no_character)
            (void)fputc(*at, out);
        else if (times > 1 || code == '\t' || code == '\n' || code == '\r')
            (void)fprintf(out, "%s#%u;", lead, code);
        else
            (void)fputc('?', out);
    }
}

void xml_write_attribute(FILE *out, const char *name, const char *value) {
    if (!value)
        return;
    (void)fprintf(out, " %s=\"", name);
    xml_write_text(out, value, 1);
    (void)fputc('"', out);
}

bool xml_start(xml_document *document, remarks *notes) {
    *document = (xml_document){0};
    document->out = open_memstream(&document->text, &document->size);
    return document->out || refuse_memory(notes);
}

bool xml_finish(xml_document *document, bool is_wanted, memory_pool *pool, blob *text,
                remarks *notes) {
    const bool is_written = fclose(document->out) == 0;
    const size_t size = is_written && is_wanted ? document->size : 0;
    *text = (blob){pool_copy(pool, document->text, size, notes), size};
    free(document->text);
    return (is_written && text->data) || refuse_memory(notes);
}

/* The length of the reference that follows an ampersand, or 0 if there is none. */
static size_t read_reference(const char *text, uint32_t *code) {
    for (size_t e = 0; e < COUNT_OF(entities); e++) {
        *code = (uint32_t)entities[e].character;
        if (!strncmp(text, entities[e].name, strlen(entities[e].name)))
            return strlen(entities[e].name);
    }
    if (text[0] != '#')
        return 0;
    char *end;
    const uint64_t number =
        text[1] == 'x' ? strtoull(text + 2, &end, 16) : strtoull(text + 1, &end, 10);
    *code = (uint32_t)number;
    return *end == ';' && number && number == *code ? (size_t)(end + 1 - text) : 0;
}

const char *xml_unescape(const char *text, memory_pool *pool) {
    char *plain = pool_allocate(pool, strlen(text) + 1, 1, &(remarks){0}), *to = plain;
    while (plain && *text) {
        uint32_t code = 0;
        const size_t length = *text == '&' ? read_reference(text + 1, &code) : 0;
        const blob character =
            length ? convert_text(UTF_8, "UTF-32LE", &code, sizeof code) : (blob){0};
        to = character.data ? mempcpy(to, character.data, character.size)
                            : mempcpy(to, text, length + 1);
        free(character.data);
        text += length + 1;
    }
    return plain;
}
