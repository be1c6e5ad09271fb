#include "cli/commands.h"
#include "cli/signals.h"
#include "cli/tasks/pipeline.h"
#include "cli/tasks/process.h"

#include <stdlib.h>

gpuj2k_config config_of_device(const settings *asked, uint32_t index, uint32_t count) {
    gpuj2k_config config = asked->config;
    config.device = asked->devices.count ? (uint32_t)asked->devices.values[index] : 0;
    /* The defaults are known by now, which spares the codec reading the cgroups again. */
    config.threads =
        ((config.threads ? config.threads : asked->machine_threads) + count - 1) / count;
    config.max_host_bytes = asked->memory_limit / count + (count > 1);
    return config;
}

static int convert(const settings *asked, const run_plan *plan) {
    gpuj2k_codec *codecs[MAX_DEVICES];
    const uint32_t wanted = asked->devices.count && asked->is_batch ? asked->devices.count : 1;
    uint32_t count = 0;
    for (; count < wanted; count++) {
        const gpuj2k_config config = config_of_device(asked, count, wanted);
        codecs[count] = codec_start(&config);
        if (!codecs[count])
            break;
    }
    task_step *first_step = asked->command == COMMAND_ENCODE   ? begin_encode
                            : asked->command == COMMAND_DECODE ? begin_decode
                            : asked->command == COMMAND_CHECK  ? begin_check
                                                               : begin_transcode;
    const int status =
        count == wanted ? pipeline_run(asked, plan, codecs, count, first_step) : EXIT_FAILURE;
    while (count)
        codec_end(codecs[--count]);
    return status;
}

static int list_files(const run_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        printf("%s%c%s%c", plan->files[i].input, '\0', plan->files[i].output, '\0');
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_conversion(const settings *asked) {
    run_plan plan;
    if (asked->is_batch)
        prepare_for_many_files();
    tidy_up_on_interrupt();
    int status = plan_make(asked, &plan);
    settings informed = *asked;
    informed.output_form.output_flags |= plan.outputs_are_new ? OUTPUT_IS_NEW : 0U;
    if (status == EXIT_SUCCESS)
        status = asked->lists_only ? list_files(&plan) : convert(&informed, &plan);
    plan_free(&plan);
    return status;
}
