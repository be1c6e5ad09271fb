/* The steps that the three conversions share. */
#include "cli/tasks/task.h"

#include "imageio/jpeg2000/embedded.h"
#include "imageio/metadata/auxiliary.h"

#include <stdlib.h>

enum { LARGE_IMAGE_BYTES = 256 << 20 };

bool is_large(const settings *asked, uint64_t bytes) {
    return bytes > LARGE_IMAGE_BYTES || bytes > asked->memory_limit / 8;
}

void note_size(task *self, const picture_shape *shape) {
    self->width = shape->width;
    self->height = shape->height;
    self->components = shape->components;
}

bool await_memory(task *self, const gpuj2k_pixels *shape, uint64_t bytes, task_step *then) {
    self->samples = count_samples(shape);
    self->memory_bytes = bytes;
    return check_sample_count(shape, self->asked->config.max_samples, &self->notes) &&
           await(self, AWAIT_MEMORY, then);
}

bool await_decode(task *self, const coded_file *coded, const gpuj2k_view *view,
                  const gpuj2k_pixels *to, task_step *then) {
    self->job.decode = (gpuj2k_decode_job){
        .struct_size = sizeof(gpuj2k_decode_job), .image = coded->image, .view = view, .to = to};
    return await(self, AWAIT_DECODE, then);
}

read_options input_options(const task *self) {
    read_options options =
        reading_options(self->asked, self->file->input_is_alone ? NULL : self->file->input);
    options.page = self->member.page;
    return options;
}

bool open_input(task *self, input_file *file) {
    const settings *asked = self->asked;
    if (self->member.from) {
        *file = self->member.contents;
        self->member.contents = (input_file){0};
        return !self->notes.error[0];
    }
    const bool may_be_skipped =
        asked->skip_existing && !(asked->output_form.output_flags & OUTPUT_IS_NEW);
    return input_open_among_many(self->file->input, asked->memory_limit, self->pinned,
                                 !may_be_skipped && !asked->view.reduce &&
                                     excerpt_is_whole(&asked->part),
                                 file, &self->notes);
}

bool open_coded_input(task *self) {
    return open_input(self, &self->coded.file) &&
           coded_open(&self->coded, self->codec, &self->notes) &&
           coded_check_one_image(&self->coded, &self->notes);
}

/* The output's path within --out-dir, or else its name, stands for {} without its extension. */
static char *xml_path_of(const task *self, const char *pattern) {
    const char *mark = strstr(pattern, "{}"), *out_dir = self->asked->out_dir;
    if (!mark)
        return strdup(pattern);
    const char *name = self->file->output;
    name += out_dir ? strlen(out_dir) : (size_t)path_folder_length(name);
    name += *name == '/';
    char *path;
    return asprintf(&path, "%.*s%.*s%s", (int)(mark - pattern), pattern, path_stem_length(name),
                    name, mark + 2) < 0
               ? NULL
               : path;
}

bool embed_xml(task *self) {
    const uint64_t limit = input_options(self).max_metadata_bytes;
    bool worked = true;
    for (size_t i = 0; worked && i < self->asked->xml_count; i++) {
        char *path = xml_path_of(self, self->asked->xml_paths[i]);
        worked = path ? embed_xml_file(&self->loaded.described, path, limit, &self->notes)
                      : refuse_memory(&self->notes);
        free(path);
    }
    return worked;
}

static int write_at(void *user, uint64_t offset, const void *from, size_t size) {
    return output_write_at(user, offset, from, size) ? 0 : -1;
}

bool open_sink(task *self, uint64_t capacity) {
    const uint32_t flags = self->asked->output_form.output_flags | (capacity ? 0 : OUTPUT_SEEKS);
    self->output = output_open(self->file->output, flags, &self->notes);
    if (!self->output)
        return false;
    self->sink = GPUJ2K_INIT(gpuj2k_sink);
    if (!capacity) {
        self->sink.user = self->output;
        self->sink.write_at = write_at;
        return true;
    }
    self->sink.capacity = capacity; /* pages that are never written cost nothing */
    self->sink.data = recycler_take(self->unpinned, capacity, &self->notes);
    return self->sink.data != NULL;
}

bool keep_output(task *self) {
    output_file *file = self->output;
    self->output = NULL;
    if (self->sink.data && !output_write(file, self->sink.data, self->output_bytes))
        return output_close(file, false);
    return auxiliary_keep_with(file, self->file->output, self->asked->output_form.output_flags,
                               &self->auxiliary, &self->notes);
}

void count_rows_as_progress(task *self, uint32_t rows_done, uint32_t height) {
    const uint64_t size = (uint64_t)((double)self->file->size * rows_done / height);
    if (size > self->counted_size) {
        progress_advance(self->meter, size - self->counted_size);
        self->counted_size = size;
    }
}
