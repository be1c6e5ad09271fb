#include "pixel/convert.h"
#include "pixel/rows.h"

void load_run_plain(const pixel_run *run) {
    uint32_t excess = 0, pixel[3];
    for (uint32_t i = 0; i < run->count; i++) {
        excess |= load_pixel(run->port->channels, run->components, run->element, run->x + i, run->y,
                             pixel);
        for (uint32_t c = 0; c < run->components; c++)
            write_element(run->rows[c], i, run->row_element, pixel[c]);
    }
    report_excess(run->port->fault, excess);
}

void store_run_plain(const pixel_run *run) {
    uint32_t pixel[3] = {0};
    for (uint32_t i = 0; i < run->count; i++) {
        for (uint32_t c = 0; c < run->components; c++)
            pixel[c] = read_element(run->rows[c], i, run->row_element);
        store_pixel(run->port->channels, run->components, run->element, run->x + i, run->y, pixel);
    }
}
