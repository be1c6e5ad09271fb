/* The public questions about the machine and its GPUs. */
#include "base/cpu.h"
#include "base/sized.h"
#include "device/cuda.h"

uint32_t gpuj2k_device_count(gpuj2k_report *report) {
    diagnosis why = {0};
    const uint32_t count = cuda_device_count(&why);
    diagnosis_report(&why, GPUJ2K_CUDA, 0, report);
    return count;
}

gpuj2k_status gpuj2k_get_device(uint32_t index, gpuj2k_device *device) {
    diagnosis why = {0};
    gpuj2k_device ours = {0};
    if (!cuda_describe_device(index, &ours, &why))
        return why.status;
    return sized_write(device, &ours, sizeof ours) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}

gpuj2k_status gpuj2k_get_machine(gpuj2k_machine *machine) {
    const gpuj2k_machine ours = cpu_machine();
    return sized_write(machine, &ours, sizeof ours) ? GPUJ2K_OK : GPUJ2K_E_ARGUMENT;
}
