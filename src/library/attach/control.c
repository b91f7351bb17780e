/* The steps that `nmt attach` and `nmt detach` have one of the host's threads take. That thread
 * holds no lock of libc's or the allocator's, and has its signals blocked. The others run on. */
#include "exported/python_pool.h"
#include "format/attach.h"
#include "preload/entry.h"
#include "preload/jemalloc.h"
#include "preload/libc.h"
#include "preload/memory_lock.h"
#include "preload/next.h"
#include "preload/operators.h"
#include "preload/redirect.h"
#include "preload/unseen.h"
#include "startup/config.h"
#include "sys/complain.h"
#include "sys/detours.h"
#include "sys/sys.h"
#include "track/runtimes.h"

#include <pthread.h>
#include <string.h>

_Static_assert(offsetof(struct entry_process, epoch) == offsetof(struct attach_gate, epoch) &&
                   offsetof(struct entry_process, phase) == offsetof(struct attach_gate, phase) &&
                   (int)ENTRY_STARTING == ATTACH_STARTING && ENTRY_NEW == 0,
               "nmt closes the gate");

enum { MAX_SETTINGS = 32 };

static char settings[ATTACH_SETTINGS_SIZE];
static char problem[ATTACH_PROBLEM_SIZE];
static _Atomic pid_t stepping; /* the thread that is taking a step, or 0 */

static uintptr_t take_step(enum attach_step step);

EXPORTED struct attach_control control __asm__(ATTACH_SYMBOL);
struct attach_control control = {.version = ATTACH_VERSION,
                                 .take_step = (uintptr_t)take_step,
                                 .settings = (uintptr_t)settings,
                                 .problem = (uintptr_t)problem,
                                 .gate = (uintptr_t)&entry_process,
                                 .is_wanted = (uintptr_t)&entry_is_wanted};

__attribute__((constructor)) static void note_loading(void)
{
    control.is_attachable = config_is_attached();
}

static void *(*glibc_realloc)(void *, size_t);

/* glibc's own would pass the call to malloc's entry, and so to us a second time. */
static void *realloc_or_malloc(void *old, size_t size)
{
    return old == NULL ? next.malloc(size) : glibc_realloc(old, size);
}

static bool plan_detours(void)
{
    static const char names[][ATTACH_NAME_SIZE] = {ATTACH_FUNCTIONS};

    next_find();
    for (size_t i = 0; i < LENGTH(names); i++) {
        const struct link_map *map = elf_image_definer(elf_image_first_map(), names[i]);

        if (map != NULL && map != next.tracker &&
            !detours_add(map, elf_image_symbol(map, names[i]),
                         elf_image_function(next.tracker, names[i]))) {
            complain("no jump can be put at the entry of its ", names[i]);
            return false;
        }
    }
    if (next.allocator != elf_image_first_map())
        operators_detour(next.allocator);
    redirect_by_detours(next.allocator);
    jemalloc_find("/proc/self/exe");

    long result = detours_seal();

    if (result < 0) {
        complain("it may not make memory executable, as under MemoryDenyWriteExecute or SELinux: ",
                 complain_cause(result));
        return false;
    }
    next_find();
    if (next.is_libc) {
        glibc_realloc = next.realloc;
        next.realloc = realloc_or_malloc;
    }
    return true;
}

static bool start_counting(void)
{
    static char *entries[MAX_SETTINGS + 1];
    size_t count = 0;

    for (char *entry = settings; *entry != '\0' && count < MAX_SETTINGS; entry += strlen(entry) + 1)
        entries[count++] = entry;
    entries[count] = NULL;
    config_give(entries);
    runtimes_find_loaded();
    memory_lock_find();
    control.needs_release = true;
    if (!entry_attach())
        return false;
    unseen_check_all();
    return true;
}

static int run(struct dl_phdr_info *info, size_t size, void *function)
{
    (void)info;
    (void)size;
    return ((bool (*)(void))function)() ? 1 : -1;
}

/* Meanwhile no other thread can unload an object. */
static bool with_objects_held(bool (*function)(void))
{
    return LIBC(dl_iterate_phdr)(run, (void *)function) > 0;
}

/* A child inherits the lock of with_objects_held, which glibc does not reset. Its place differs
 * between releases, so it is known by its owner. */
static void free_loader_lock(pid_t owner)
{
    const struct link_map *loader = elf_image_definer(elf_image_first_map(), "_rtld_global");
    const ElfW(Sym) *symbol = elf_image_symbol(loader, "_rtld_global");

    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= symbol->st_size; at += sizeof(void *)) {
        struct __pthread_mutex_s *lock = (void *)(loader->l_addr + symbol->st_value + at);

        if (lock->__owner == owner && lock->__kind == PTHREAD_MUTEX_RECURSIVE)
            *lock = (struct __pthread_mutex_s){.__kind = PTHREAD_MUTEX_RECURSIVE};
    }
}

/* Another thread may fork in the midst of a step. That child is not tracked. */
static void after_fork(void)
{
    pid_t owner = atomic_exchange(&stepping, 0);

    if (owner != 0) {
        free_loader_lock(owner);
        store_relaxed(&entry_is_wanted, false);
        store_relaxed(&entry_process.phase, ENTRY_NEW);
    }
    entry_after_fork();
}

/* Rooms that are sealed cannot be added to, so there is one try. */
static bool prepare(void)
{
    static bool has_tried;

    if (control.edits != 0)
        return true;
    if (has_tried) {
        complain("an earlier try failed, and only a restart allows another");
        return false;
    }
    has_tried = true;
    pthread_atfork(entry_before_fork, entry_after_fork_in_parent, after_fork);
    if (!with_objects_held(plan_detours))
        return false;
    control.inside_offset = (uintptr_t)&entry_thread.inside - cpu_thread_pointer();
    control.has_inner_jemalloc = jemalloc_is_in(elf_image_first_map());
    control.edit_count = detours_count;
    control.edits = (uintptr_t)detours_edits;
    return true;
}

static bool start(void)
{
    if (control.needs_release || !with_objects_held(start_counting))
        return false;
    jemalloc_install_hooks();
    if (next.allocator == elf_image_first_map() && !jemalloc_is_in(next.allocator))
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_OWN_MALLOC);
    return true;
}

static bool release(void)
{
    jemalloc_remove_hooks();
    python_pool_retire();
    ledger_writer_abandon();
    track_forget_all();
    control.needs_release = false;
    return true;
}

static uintptr_t take_step(enum attach_step step)
{
    complain_into(problem, sizeof problem);
    if (load_relaxed(&sys_confined)) {
        complain("it installed a seccomp filter while nmt was attached");
        return false;
    }
    atomic_store(&stepping, (pid_t)sys_call(SYS_gettid));

    bool is_done = step == ATTACH_PREPARE ? prepare() : step == ATTACH_START ? start() : release();

    atomic_store(&stepping, 0);
    return is_done;
}
