/* Takes the pieces of a file to its sink.
 *
 * A laid-out file is a list of small pieces (container/file_layout.h): headers, which are on the
 * host, and ranges of blocks, which lie wherever Tier-1 wrote them. A transfer for each would be
 * slow. So the headers go up to the device, one copy stage gathers the pieces of all files
 * there, and each file is one download. Small files share one. Pieces that are on the host
 * already are copied straight into a sink in memory. */
#ifndef ENCODER_DELIVERY_H
#define ENCODER_DELIVERY_H

#include "device/copy.h"
#include "encoder/file/output.h"
#include "entropy/stages.h"

typedef struct {
    output_file *file; /* NULL: nothing to deliver */
    const gpuj2k_sink *sink;
    const file_piece *pieces;
    size_t count;
    bool is_from_host;  /* the blocks' data is in host memory, whatever the back end */
    spare_memory spare; /* to gather in, if it is large enough */

    copy_list copies;
    uint64_t size;
    uint64_t shared_size; /* the same if it shares a download, and otherwise 0 */
    uint8_t *gathered;
    const uint8_t *arrived;
} delivery;

/* All of the open group, as it is laid out. */
static inline delivery delivery_of(output_file *file) {
    return (delivery){.file = file,
                      .sink = file->sink,
                      .pieces = file->layout.pieces.items,
                      .count = file->layout.pieces.count};
}

/* Returns when the sinks have the bytes. Several deliveries are all from one side. */
void deliver(queue *q, delivery *deliveries, size_t count);
/* For pieces whose blocks were retained: a few megabytes at a time. Ends the queue's strip. */
void deliver_retained(queue *q, output_file *file, const file_piece *pieces, size_t count);

#endif
