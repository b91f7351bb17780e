/* Uses LeakSanitizer's interface by weak symbols, and prints how many of its functions it sees.
 * With an argument it then checks, by the rules of remote_layout.h, what a scan would find. */
#include "hosts/host.h"

#include "format/ledger.h"
#include "format/remote_layout.h"

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
__attribute__((weak)) void __lsan_ignore_object(const void *), __lsan_disable(void),
    __lsan_enable(void), __lsan_register_root_region(const void *, size_t),
    __lsan_unregister_root_region(const void *, size_t), __lsan_do_leak_check(void);

#ifdef LIBRARY

void *early;

__attribute__((constructor)) static void start(void)
{
    if (__lsan_disable == NULL)
        return;
    __lsan_disable();
    early = malloc(10);
    __lsan_enable();
}

#else

extern void *early;

static struct ledger_header *header;
static const struct remote_layout *layout;
static char suppressions[10000];

const char *__lsan_default_suppressions(void)
{
    return memset(suppressions, '#', sizeof suppressions - 1);
}

static void find_layout(void);

/* This is asked last, so it can see what has become of the suppressions. */
int __lsan_is_turned_off(void)
{
    if (getenv("TURN_OFF") == NULL)
        return 0;
    find_layout();

    const struct remote_layout_annotations *annotations = (const void *)layout->annotations;

    CHECK(annotations->suppressions_size == sizeof suppressions - 1);
    CHECK(strcmp((const char *)annotations->suppressions, suppressions) == 0);
    return 1;
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static void find_layout(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PATH_MAX];
    size_t start, offset;

    while (header == NULL && fgets(line, sizeof line, maps) != NULL) {
        if (sscanf(line, "%zx-%*x rw-s %zx", &start, &offset) == 2 && offset == 0)
            header = (struct ledger_header *)start;
    }
    fclose(maps);
    CHECK(header != NULL && (header->flags & LEDGER_ANNOTATED));
    layout = (const struct remote_layout *)header->remote_layout;
}

static uint32_t is_ignored(const void *block)
{
    uintptr_t address = (uintptr_t)block;
    uint32_t ***top = (uint32_t ***)layout->shadow_top;
    const uint32_t *leaf = top[address >> 36][(address >> 24) % 4096];
    size_t cell = address / 8 % layout->shadow_planes * SHADOW_PLANE + address / 32 % SHADOW_CELLS;

    CHECK(leaf[cell] & SHADOW_START);
    return leaf[(size_t)layout->shadow_planes * SHADOW_PLANE + cell / 32] >> cell % 32 & 1;
}

static void *allocate(void *unused)
{
    (void)unused;
    return malloc(48);
}

static void check_ignored_blocks(void)
{
    char *plain = malloc(48), *marked = malloc(48), *large = malloc(40 << 20);
    void *volatile address = marked;
    void *other;
    pthread_t thread;

    __lsan_ignore_object(marked);
    __lsan_ignore_object(large + (39 << 20));
    __lsan_ignore_object(&thread);
    __lsan_ignore_object(&header);
    __lsan_ignore_object(NULL);
    CHECK(is_ignored(early) && is_ignored(marked) && is_ignored(large) && !is_ignored(plain));
    CHECK(realloc(marked, (size_t)1 << 60) == NULL && is_ignored(address));
    free(address);
    CHECK((marked = malloc(48)) == address && !is_ignored(marked));

    __lsan_disable();
    __lsan_disable();
    __lsan_enable();
    CHECK(is_ignored(calloc(1, 48)));
    CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0 && pthread_join(thread, &other) == 0);
    CHECK(!is_ignored(other));
    __lsan_enable();
    CHECK(!is_ignored(calloc(1, 48)));
}

static size_t root_bytes(const struct remote_layout_annotations *annotations)
{
    size_t bytes = 0;

    for (const struct remote_layout_root *root = (void *)annotations->newest_root; root != NULL;
         root = (void *)root->older)
        bytes += root->start == (uintptr_t)suppressions ? root->size : 0;
    return bytes;
}

static void check_roots(const struct remote_layout_annotations *annotations)
{
    __lsan_register_root_region(suppressions, 100);
    __lsan_register_root_region(suppressions, 100);
    __lsan_register_root_region(suppressions, 7);
    __lsan_unregister_root_region(suppressions, 100);
    __lsan_unregister_root_region(suppressions, 8);
    CHECK(root_bytes(annotations) == 107);
}

int main(int argc, char **argv)
{
    (void)argv;
    printf("%d %d %d\n", early != NULL, __lsan_ignore_object != NULL,
           dlsym(RTLD_DEFAULT, "__lsan_do_recoverable_leak_check") != NULL);
    if (argc > 1 && __lsan_ignore_object != NULL) {
        find_layout();
        check_ignored_blocks();
        check_roots((const void *)layout->annotations);
        __lsan_do_leak_check();
    }
}

#endif
