/* The work that a stream has been given and has not done yet.
 *
 * Work runs as late as CUDA allows, in the thread that first waits for it. So a host that reads a
 * result or reuses a buffer before it has waited gets the wrong bytes, as it may on a GPU. */
#ifndef TESTS_SIMT_BACKLOG_H
#define TESTS_SIMT_BACKLOG_H

#include <cstdint>
#include <functional>
#include <memory>

namespace simt {

struct backlog;

struct place_in_backlog { /* what an event records */
    std::shared_ptr<backlog> of;
    uint64_t count = 0;
};

std::shared_ptr<backlog> make_backlog();
void defer(backlog &stream, std::function<void()> work);
place_in_backlog end_of(const std::shared_ptr<backlog> &stream);
void run_up_to(const place_in_backlog &place);
void run_every_backlog();

} // namespace simt

#endif
