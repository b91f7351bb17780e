#include "track/fibers.h"

#include "sys/cpu.h"
#include "sys/lock.h"
#include "sys/recycler.h"

#include <string.h>

struct nmt_fiber {
    struct remote_layout_fiber shown;
    struct nmt_fiber *next_spare;
};

/* The list only grows, so it is whole wherever the process is stopped. */
static _Atomic uint64_t newest;
static struct nmt_fiber *spare;
static struct lock lock;

static _Atomic uint64_t last_serial;
static _Thread_local uint64_t serial __attribute__((tls_model("initial-exec")));

uintptr_t fibers_serial_offset(void)
{
    return (uintptr_t)&serial - cpu_thread_pointer();
}

uintptr_t fibers_start(void)
{
    if (load_relaxed(&lock.state) != 0)
        spare = NULL;
    lock = (struct lock){0};
    return (uintptr_t)&newest;
}

static struct nmt_fiber *take(void)
{
    lock_take(&lock);

    struct nmt_fiber *fiber = spare;

    if (fiber != NULL) {
        spare = fiber->next_spare;
    } else if ((fiber = pages_take(&recycler_pool, sizeof *fiber)) != NULL) {
        fiber->shown.older = load_relaxed(&newest);
        store_release(&newest, (uintptr_t)&fiber->shown);
    }
    lock_give(&lock);
    return fiber;
}

struct nmt_fiber *fibers_add(const char *name, enum remote_layout_context form, const void *context,
                             const void *stack, size_t stack_size)
{
    struct nmt_fiber *fiber = take();

    if (fiber == NULL)
        return NULL;
    *(char *)mempcpy(fiber->shown.name, name, strnlen(name, sizeof fiber->shown.name - 1)) = '\0';
    fiber->shown.form = form;
    fiber->shown.stack_start = (uintptr_t)stack;
    fiber->shown.stack_end = (uintptr_t)stack + stack_size;
    fibers_adopt(fiber);
    store_release(&fiber->shown.context, (uintptr_t)context);
    return fiber;
}

void fibers_adopt(struct nmt_fiber *fiber)
{
    if (serial == 0)
        serial = ++last_serial;
    store_release(&fiber->shown.owner, serial);
}

void fibers_remove(struct nmt_fiber *fiber)
{
    store_release(&fiber->shown.context, 0);
    lock_take(&lock);
    fiber->next_spare = spare;
    spare = fiber;
    lock_give(&lock);
}
