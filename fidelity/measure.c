/* The source and the decoded samples both lie in back-end memory, and only their totals come back.
 * An image that is too large for that goes in ranges of rows, each decoded as a region.
 *
 * The queue is held twice: once for what the encoder has in it, and once for the rows that are
 * being compared. The decoder then takes and forgets memory above those as it always does. */
#include "fidelity/measure.h"

#include "decoder/job.h"
#include "decoder/pipeline.h"
#include "device/split.h"
#include "fidelity/errors.h"
#include "fidelity/original.h"

/* A range has only its pixels in memory, twice, so it may be taller than the encoder's strips. It
 * decodes whole code-blocks, so it should not be much lower than one. */
enum { STRIPS_PER_RANGE = 2, LEAST_RANGE_ROWS = 64 };

typedef struct {
    const measurement *wanted;
    gpuj2k_image *image;
    original_reader reader;
    uint32_t *components; /* the lossy ones */
    uint32_t component_count;
    /* The present range. */
    rect area;
    const channel_buffer *source;
    gpuj2k_plane *planes; /* for each lossy component */
    /* The present layer. */
    decode_job job;
    difference_totals *totals; /* by depth, in back-end memory */
} subject;

typedef struct {
    const chunk *work;
    subject *subjects;
    job_state **jobs;
    size_t count;
} examination;

enum { DEPTHS = MAX_SAMPLE_BITS + 1 };

static const encode_parameters *parameters_of(const subject *one) {
    return &one->wanted->file->job.parameters;
}

/* The boxes have no say in the components' samples, so only the codestream is opened. */
static void open_subject(const chunk *work, subject *one, excerpt *part, arena *memory) {
    draft *file = one->wanted->file;
    const encode_parameters *parameters = parameters_of(one);
    const size_t start = codestream_start(&parameters->file);
    const gpuj2k_source source = part ? excerpt_source(part)
                                      : (gpuj2k_source){.struct_size = sizeof source,
                                                        .data = file->bytes.items + start,
                                                        .size = one->wanted->size - start};
    one->area = parameters->file.size.area;
    if (part) {
        one->area.y0 = part->y0;
        one->area.y1 = part->y1;
    }
    const input_limits limits = {UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                 .host_bytes = work->host_budget->limit};
    one->image = image_open(&source, &limits, &file->why);
    const uint32_t count = parameters->file.size.component_count;
    one->components = arena_take(memory, count * sizeof(uint32_t), &file->why);
    for (uint32_t c = 0; one->components && c < count; c++)
        if (!parameters->is_exact[c])
            one->components[one->component_count++] = c;
}

/* How many lossy components from this one on are alike, and fill their source's rows in turn. They
 * are decoded in the same way, which is the fastest, and compared as one wide channel. */
static uint32_t packed_run(const subject *one, uint32_t first) {
    const channel_buffer *own = &one->source[one->components[first]];
    const size_t size = bytes_of_sample(own->channel.type);
    const uint64_t run = (uint64_t)own->channel.x_stride / size;
    if (!run || run > one->component_count - first || run * rect_width(own->area) > UINT32_MAX)
        return 1;
    for (uint32_t i = 1; i < run; i++) {
        const channel_buffer *other = &one->source[one->components[first + i]];
        if ((uintptr_t)other->channel.data != (uintptr_t)own->channel.data + i * size ||
            !rect_equals(other->area, own->area) || other->channel.type != own->channel.type ||
            other->channel.bits != own->channel.bits ||
            other->channel.x_stride != own->channel.x_stride ||
            other->channel.y_stride != own->channel.y_stride)
            return 1;
    }
    return (uint32_t)run;
}

static void take_planes(queue *q, subject *one) {
    one->planes = queue_take_host(q, one->component_count * sizeof(gpuj2k_plane));
    for (uint32_t first = 0, run; one->planes && first < one->component_count; first += run) {
        const channel_buffer *source = &one->source[one->components[first]];
        run = packed_run(one, first);
        const uint64_t sample = bytes_of_sample(source->channel.type);
        const uint64_t size = max_u64(rect_area(source->area), 1) * run * sample;
        uint8_t *data = queue_take(q, size);
        for (uint32_t i = 0; data && i < run; i++)
            one->planes[first + i] = (gpuj2k_plane){.struct_size = sizeof(gpuj2k_plane),
                                                    .sample_type = source->channel.type,
                                                    .data = data + i * sample,
                                                    .size = size - i * sample,
                                                    .x_stride = (int64_t)(run * sample)};
    }
}

static bool has_turn(const subject *one, uint32_t turn) {
    return turn < one->wanted->layer_count && !draft_has_failed(one->wanted->file);
}

static void prepare_decoding(subject *one, uint32_t layer, arena *memory) {
    const gpuj2k_view view = {.struct_size = sizeof view,
                              .flags = GPUJ2K_RAW_COMPONENTS,
                              .y = one->area.y0 - parameters_of(one)->file.size.area.y0,
                              .height = rect_height(one->area),
                              .layers = layer + 1,
                              .component_count = one->component_count,
                              .components = one->components};
    const gpuj2k_pixels pixels = {.struct_size = sizeof pixels, .planes = one->planes};
    const gpuj2k_decode_job described = {
        .struct_size = sizeof described, .image = one->image, .view = &view, .to = &pixels};
    one->job = (decode_job){0};
    decode_pipeline.prepare(&one->job, &described, &(job_rules){0}, memory);
    one->job.state.has_device_pixels = true; /* they are where the stages want them */
}

static size_t decode_turn(const examination *exam, uint32_t turn, arena *memory) {
    size_t count = 0;
    for (subject *one = exam->subjects; one < exam->subjects + exam->count; one++)
        if (has_turn(one, turn)) {
            prepare_decoding(one, one->wanted->layers[turn].layer, memory);
            exam->jobs[count++] = &one->job.state;
        }
    chunk decoding = chunk_of_drafts(exam->work, exam->jobs, count);
    if (count)
        decode_pipeline.run(&decoding);
    for (subject *one = exam->subjects; one < exam->subjects + exam->count; one++)
        if (has_turn(one, turn) && failed(&one->job.state.why))
            diagnosis_merge(&one->wanted->file->why, &one->job.state.why);
    return count;
}

typedef LIST_OF(error_task) task_list;

static bool list_tasks(task_list *tasks, const subject *one) {
    for (uint32_t first = 0, run; first < one->component_count; first += run) {
        const channel_buffer *source = &one->source[one->components[first]];
        run = packed_run(one, first);
        error_task task = {source->channel, one->job.outputs[first].channel,
                           &one->totals[source->channel.bits], run * rect_width(source->area),
                           rect_height(source->area)};
        task.source.x_stride /= run;
        task.decoded.x_stride /= run;
        if (!rect_is_empty(source->area) && !list_push(tasks, task))
            return false;
    }
    return true;
}

static void compare_turn(const examination *exam, uint32_t turn) {
    queue *q = exam->work->q;
    const size_t size = exam->count * DEPTHS * sizeof(difference_totals);
    difference_totals *totals = queue_take_cleared(q, size);
    task_list tasks = {0};
    for (size_t i = 0; totals && i < exam->count; i++) {
        exam->subjects[i].totals = totals + i * DEPTHS;
        if (has_turn(&exam->subjects[i], turn) && !list_tasks(&tasks, &exam->subjects[i]))
            queue_fail_memory(q);
    }
    if (tasks.count)
        STAGE_FOR(q, add_up_errors)(q, tasks.items, tasks.count);
    const difference_totals *found = totals ? queue_fetch(q, totals, size) : NULL;
    const bool is_found = queue_wait(q) && found;
    list_free(&tasks);
    for (size_t i = 0; is_found && i < exam->count; i++)
        for (size_t bits = 0; has_turn(&exam->subjects[i], turn) && bits < DEPTHS; bits++) {
            layer_errors *errors = &exam->subjects[i].wanted->layers[turn];
            errors->squares[bits] += sum_of_squares(&found[i * DEPTHS + bits]);
            errors->max_error = max_u32(errors->max_error, found[i * DEPTHS + bits].max_error);
        }
}

static void measure_range(const examination *exam) {
    queue *q = exam->work->q;
    queue_hold(q);
    for (subject *one = exam->subjects; one < exam->subjects + exam->count; one++) {
        if (!has_turn(one, 0))
            continue;
        one->source = one->wanted->pixels
                          ? one->wanted->pixels
                          : original_load(exam->work, &one->reader, one->wanted->file, one->area.y0,
                                          one->area.y1);
        if (one->source)
            take_planes(q, one);
    }
    queue_hold(q);
    arena memory = {.supplier = &heap_supplier};
    for (uint32_t turn = 0; !queue_failed(q) && decode_turn(exam, turn, &memory); turn++) {
        compare_turn(exam, turn);
        queue_next_strip(q, false);
        arena_reset(&memory);
    }
    arena_release(&memory);
    queue_let_go(q);
    queue_let_go(q);
}

static void measure_in_ranges(const examination *exam) {
    subject *one = exam->subjects;
    const encode_parameters *parameters = parameters_of(one);
    const rect whole = one->area;
    const uint64_t per_row = parameters->samples / rect_height(parameters->file.size.area) + 1;
    const uint64_t rows =
        max_u64(min_u64(exam->work->most_samples, INT32_MAX) * STRIPS_PER_RANGE / per_row,
                LEAST_RANGE_ROWS);
    for (one->area.y1 = whole.y0;
         one->area.y1 < whole.y1 && has_turn(one, 0) && !queue_failed(exam->work->q);) {
        one->area.y0 = one->area.y1;
        one->area.y1 = (uint32_t)min_u64(one->area.y0 + rows, whole.y1);
        measure_range(exam);
    }
}

static void examine(const chunk *work, const measurement *list, size_t count, excerpt *part) {
    if (!count || queue_failed(work->q))
        return;
    arena memory = {.supplier = &heap_supplier};
    diagnosis why = {0};
    examination exam = {work, arena_take_zeroed(&memory, count, sizeof(subject), &why),
                        arena_take_zeroed(&memory, count, sizeof(void *), &why), 0};
    for (; exam.subjects && exam.jobs && exam.count < count; exam.count++) {
        subject *one = &exam.subjects[exam.count];
        one->wanted = &list[exam.count];
        open_subject(work, one, part, &memory);
    }
    if (!exam.count)
        queue_fail(work->q, &why);
    else if (count == 1 && !list->pixels)
        measure_in_ranges(&exam);
    else
        measure_range(&exam);
    for (size_t i = 0; i < exam.count; i++) {
        gpuj2k_close(exam.subjects[i].image);
        original_free(&exam.subjects[i].reader);
    }
    arena_release(&memory);
}

void measure_drafts(const chunk *work, const measurement *list, size_t count) {
    examine(work, list, count, NULL);
}

void measure_excerpt(const chunk *work, const measurement *wanted, excerpt *part) {
    measurement own = *wanted;
    own.pixels = NULL; /* it takes its own rows */
    examine(work, &own, 1, part);
}

static double range_of(uint32_t bits) { return (double)(((uint64_t)1 << bits) - 1); }

double weighted_error(const layer_errors *errors, const encode_parameters *parameters) {
    double sum = 0;
    for (uint32_t bits = 1; bits <= parameters->deepest_lossy_bits; bits++) {
        const double unit = range_of(parameters->deepest_lossy_bits) / range_of(bits);
        sum += (double)errors->squares[bits] * unit * unit;
    }
    return sum;
}
