#include "device/gather.h"

static item_span span_at(record_array records, span_getter *get, size_t index) {
    return get((const uint8_t *)records.first + index * records.record_size);
}

item_span gather_spans(queue *q, record_array records, span_getter *get, size_t item_size) {
    item_span largest = {0};
    size_t total = 0;
    for (size_t i = 0; i < records.count; i++) {
        const item_span span = span_at(records, get, i);
        largest = span.count > largest.count ? span : largest;
        total += span.count;
    }
    if (largest.count == total)
        return queue_failed(q) ? (item_span){0} : largest;
    /* From here a long list goes to the device as it is, with no second copy. */
    uint8_t *joined = queue_take_transfer(q, total * item_size);
    for (size_t i = 0, done = 0; joined && i < records.count; i++) {
        const item_span span = span_at(records, get, i);
        if (span.count)
            memcpy(joined + done * item_size, span.items, span.count * item_size);
        done += span.count;
    }
    return (item_span){joined, joined ? total : 0};
}
