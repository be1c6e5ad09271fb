#include "cli/commands.h"
#include "cli/messages/text.h"

#include <stdlib.h>

static const char *instruction_set(uint32_t level) {
    static const char *const names[] = {[GPUJ2K_CPU_BEST] = "best",
                                        [GPUJ2K_CPU_PLAIN] = "plain C",
                                        [GPUJ2K_CPU_BASELINE] = "128-bit vectors",
                                        [GPUJ2K_CPU_AVX2] = "AVX2",
                                        [GPUJ2K_CPU_AVX512] = "AVX-512"};
    return level < COUNT_OF(names) ? names[level] : "unknown";
}

static void show_gpu(uint32_t index, cJSON *list) {
    gpuj2k_device device = GPUJ2K_INIT(gpuj2k_device);
    if (gpuj2k_get_device(index, &device) != GPUJ2K_OK)
        return;
    char architecture[32];
    (void)snprintf(architecture, sizeof architecture, "sm_%u%u", device.compute_major,
                   device.compute_minor);
    if (!list) {
        (void)printf("cuda %u: %s, %s, %u multiprocessors, %.1f GiB\n", index, device.name,
                     architecture, device.multiprocessors, (double)device.memory_bytes / 0x1p30);
        return;
    }
    cJSON *item = json_append_object(list);
    (void)cJSON_AddNumberToObject(item, "index", index);
    json_add_text(item, "name", device.name);
    json_add_text(item, "architecture", architecture);
    (void)cJSON_AddNumberToObject(item, "multiprocessors", device.multiprocessors);
    (void)cJSON_AddNumberToObject(item, "memory_bytes", (double)device.memory_bytes);
}

static bool show_cpu(const settings *asked, cJSON *root) {
    gpuj2k_config config = asked->config;
    config.backend = GPUJ2K_CPU;
    gpuj2k_codec *codec = codec_start(&config);
    if (!codec)
        return false;
    gpuj2k_usage usage = GPUJ2K_INIT(gpuj2k_usage);
    (void)gpuj2k_codec_usage(codec, &usage);
    codec_end(codec);
    if (!root) {
        (void)printf("cpu: %u threads, %s\n", usage.threads, instruction_set(usage.cpu_level));
        return true;
    }
    cJSON *cpu = cJSON_AddObjectToObject(root, "cpu");
    (void)cJSON_AddNumberToObject(cpu, "threads", usage.threads);
    json_add_text(cpu, "instructions", instruction_set(usage.cpu_level));
    return true;
}

int run_devices(const settings *asked) {
    gpuj2k_report report = GPUJ2K_INIT(gpuj2k_report);
    const uint32_t count = gpuj2k_device_count(&report);
    cJSON *root = asked->json ? cJSON_CreateObject() : NULL;
    cJSON *list = cJSON_AddArrayToObject(root, "cuda");
    for (uint32_t i = 0; i < count; i++)
        show_gpu(i, list);
    if (!count && root)
        json_add_text(root, "cuda_error", report.message);
    else if (!count)
        (void)printf("cuda: none (%s)\n", report.message);
    const bool worked = show_cpu(asked, root);
    if (root)
        json_print(root);
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
