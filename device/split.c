#include "device/split.h"

split_list split_items(queue *q, record_array items, item_test *test) {
    const uint8_t *first = items.first;
    const size_t size = items.record_size;
    size_t passed = 0;
    for (size_t i = 0; i < items.count; i++)
        passed += test(first + i * size);
    if (queue_failed(q))
        return (split_list){0};
    if (!passed || passed == items.count)
        return (split_list){{first, passed}, {first, items.count - passed}};
    uint8_t *sorted = queue_take_host(q, items.count * size);
    if (!sorted)
        return (split_list){0};
    size_t next[2] = {passed, 0};
    for (size_t i = 0; i < items.count; i++)
        memcpy(sorted + next[test(first + i * size)]++ * size, first + i * size, size);
    return (split_list){{sorted, passed}, {sorted + passed * size, items.count - passed}};
}
