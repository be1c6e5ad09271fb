/* A queue is where stages run, in order: a CUDA stream or the thread pool, with working memory.
 *
 * Errors are sticky. The first is kept in `fault`, later calls do nothing and give NULL, and
 * queue_wait reports it. So stage functions return nothing, and callers check once. The calls that
 * take memory, publish or fail it may come from several threads at once; the rest from the queue's
 * owner. */
#ifndef DEVICE_QUEUE_H
#define DEVICE_QUEUE_H

#include "base/arena.h"
#include "base/pool.h"

BEGIN_C_DECLARATIONS

enum {
    QUEUE_MARGIN = 64,
    /* Below this, sharing one upload with other small things beats a transfer of its own. */
    DIRECT_UPLOAD_BYTES = 256 << 10
};

typedef struct queue queue;

typedef struct { /* rows of bytes between host and back-end memory, where they lie unpadded */
    uint8_t *host, *backend;
    size_t host_pitch, row_bytes, rows;
} transfer;

typedef struct {
    /* Returns host memory for the caller to fill, which stages will see at *visible_at. */
    void *(*stage)(queue *q, uint64_t size, void **visible_at);
    /* Whether transfers reach this host memory directly, with no copy through staging. */
    bool (*reaches)(queue *q, const void *host, size_t size);
    void (*upload)(queue *q, const transfer *rows);
    void (*download)(queue *q, const transfer *rows);
    void (*download_results)(queue *q, const transfer *row); /* see queue_fetch_results */
    void (*clear)(queue *q, void *backend, size_t size);
    void (*clear_margin)(queue *q,
                         void *backend); /* before the next stage; see queue_take_padded */
    void (*wait)(queue *q);
    void (*reset)(queue *q, bool release);
    void (*destroy)(queue *q);
    /* Ordering against a caller's stream: see device/cuda.h. */
    void (*await_caller)(queue *q, void *mark);
    void (*mark_pixels_done)(queue *q);
    /* Readies the calling thread, one of the library's own, to allocate for this queue. */
    bool (*bind_thread)(queue *q, diagnosis *why);
} queue_ops;

struct queue {
    const queue_ops *ops;
    gpuj2k_backend backend;
    bool shares_host_memory;    /* back-end memory is host memory, and stages finish at once */
    gpuj2k_cpu_level cpu_level; /* never GPUJ2K_CPU_BEST */
    thread_pool *pool;
    uint32_t multiprocessors;
    uint32_t company; /* about how many queues run work like this one's at the same time */
    pthread_mutex_t lock;
    arena working, transfers, records, lasting, lasting_records;
    diagnosis fault;
};

/* Large uploads that run at once share the bus and all end late, together, which leaves it idle
 * while their kernels run. So a codec's queues take turns. Downloads come after the kernels, and
 * turns would only add a pause between them. */
typedef struct {
    pthread_mutex_t lock;
    void *last_turn;
} bus_turns;

typedef struct { /* any of the pointers may be NULL */
    thread_pool *pool;
    memory_budget *host_budget, *device_budget;
    gpuj2k_cpu_level cpu_level;
    uint32_t device;
    void *context;          /* see cuda_place */
    int32_t priority;       /* of the stream */
    int32_t brief_priority; /* of its brief kernels: see LAUNCH */
    bus_turns *bus;
} queue_setup;

queue *cpu_queue_create(const queue_setup *setup, diagnosis *why);
/* A thread that makes, uses or destroys a CUDA queue is left on its device: see device/cuda.h. */
queue *cuda_queue_create(const queue_setup *setup, diagnosis *why);
void queue_destroy(queue *q);

/* All three are uninitialised, and last until the next reset. */
void *queue_take(queue *q, uint64_t size);          /* back-end memory, 64-byte aligned or more */
void *queue_take_transfer(queue *q, uint64_t size); /* host memory that transfers reach */
void *queue_take_host(queue *q, uint64_t size);     /* ordinary host memory */
void *queue_take_cleared(queue *q, uint64_t size);  /* back-end memory, zeroed in queue order */

/* Back-end memory with a margin on either side, which kernels may read into. */
uint8_t *queue_take_padded(queue *q, uint64_t size);

/* What one strip of an image keeps for the next: these outlive queue_next_strip. */
void *queue_take_lasting(queue *q, uint64_t size);      /* back-end memory */
void *queue_take_lasting_host(queue *q, uint64_t size); /* ordinary host memory, zeroed */

/* Host memory to fill before the next stage is queued; stages will see it at *visible_at. */
void *queue_stage(queue *q, uint64_t size, void **visible_at);
/* Makes host bytes visible to stages. They must stay as they are until the next wait. */
const void *queue_publish(queue *q, const void *host, uint64_t size);
/* The reverse: host memory that will hold these bytes after the next wait. */
const void *queue_fetch(queue *q, const void *backend, uint64_t size);
/* Likewise, for whole and aligned 32-bit words that the host needs before it can go on. Unless they
 * are many, they do not wait for other queues' downloads. */
const void *queue_fetch_results(queue *q, const void *backend, uint64_t size);

/* Waits for all that was queued. False if the queue has failed. */
bool queue_wait(queue *q);
bool queue_failed(queue *q);
void queue_fail(queue *q, const diagnosis *why);
void queue_fail_memory(queue *q);
/* Makes a job's want of memory the queue's fault, so that the job is tried again with the memory
 * that other jobs and idle arenas hold. Any other outcome stays the job's own. */
void queue_adopt_shortage(queue *q, const diagnosis *why);
/* Waits and forgets the memory taken, optionally sparing the lasting kind. A fault stays. */
void queue_next_strip(queue *q, bool keep_lasting);
/* Waits, and spares the memory taken so far from queue_next_strip, so that other work can borrow
 * the queue. Letting go waits too, and forgets what that work took. See arena_hold. */
void queue_hold(queue *q);
void queue_let_go(queue *q);
/* Gives the fault, and forgets it. */
diagnosis queue_take_fault(queue *q);
/* Waits, forgets all memory taken, optionally gives that memory back, and takes the fault. */
diagnosis queue_reset(queue *q, bool release);
/* Waits and gives all memory back. A fault stays. */
void queue_release(queue *q);

/* For the back ends' constructors. */
void queue_init(queue *q, const queue_ops *ops, const queue_setup *setup);

END_C_DECLARATIONS
#endif
