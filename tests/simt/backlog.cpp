#include "tests/simt/backlog.h"

#include <deque>
#include <mutex>
#include <vector>

#include "tests/simt/device_memory.h"

namespace simt {

struct backlog {
    std::deque<std::function<void()>> waiting;
    uint64_t begun = 0;
};

namespace {

/* One piece of work runs at a time. One that waits for an event runs other work inside it. */
std::recursive_mutex lock;

std::vector<std::weak_ptr<backlog>> &every_backlog() {
    static auto *const all = new std::vector<std::weak_ptr<backlog>>; /* outlives exit handlers */
    return *all;
}

} // namespace

std::shared_ptr<backlog> make_backlog() {
    const std::lock_guard<std::recursive_mutex> guard(lock);
    auto made = std::make_shared<backlog>();
    for (auto &entry : every_backlog())
        if (entry.expired()) {
            entry = made;
            return made;
        }
    every_backlog().push_back(made);
    return made;
}

void defer(backlog &stream, std::function<void()> work) {
    const std::lock_guard<std::recursive_mutex> guard(lock);
    stream.waiting.push_back(std::move(work));
}

place_in_backlog end_of(const std::shared_ptr<backlog> &stream) {
    const std::lock_guard<std::recursive_mutex> guard(lock);
    return {stream, stream->begun + stream->waiting.size()};
}

void run_up_to(const place_in_backlog &place) {
    const std::lock_guard<std::recursive_mutex> guard(lock);
    const device_access access;
    while (place.of && place.of->begun < place.count) {
        const std::function<void()> work = std::move(place.of->waiting.front());
        place.of->waiting.pop_front();
        place.of->begun++;
        work();
    }
}

void run_every_backlog() {
    const std::lock_guard<std::recursive_mutex> guard(lock);
    for (const auto &entry : every_backlog())
        if (const auto stream = entry.lock())
            run_up_to(end_of(stream));
}

} // namespace simt
