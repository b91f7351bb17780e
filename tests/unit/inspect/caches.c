/* Threads' caches of each older glibc, in a heap that is laid out here. */
#include "support/checks.h"
#undef fail

#include "inspect/caches.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BINS = 64, BIN = 2, WAITING = 3, CACHE = 2, FIRST = 128, WORDS = 512 };

static _Alignas(4096) uint64_t heap[WORDS];

static uint64_t *waiting(size_t number)
{
    return &heap[FIRST + number * 8];
}

static void lay_out(size_t count_size, bool is_plain, uint8_t count)
{
    char *cache = (char *)&heap[CACHE];
    uint64_t head = (uintptr_t)waiting(0);

    memset(heap, 0, sizeof heap);
    heap[CACHE - 1] = glibc_chunk_for(BINS * (count_size + 8)) | GLIBC_PREVIOUS_IN_USE;
    cache[BIN * count_size] = (char)count;
    memcpy(cache + BINS * count_size + BIN * sizeof head, &head, sizeof head);
    for (size_t i = 0; i < WAITING; i++) {
        uint64_t next = i + 1 < WAITING ? (uintptr_t)waiting(i + 1) : 0;

        waiting(i)[-1] = (GLIBC_SMALLEST_CHUNK + BIN * GLIBC_ALIGNMENT) | GLIBC_PREVIOUS_IN_USE;
        waiting(i)[0] = is_plain ? next : glibc_reveal((uintptr_t)waiting(i), next);
    }
}

static void expect_found(size_t count)
{
    struct span all = {(uintptr_t)heap, (uintptr_t)(heap + WORDS)};
    struct heaps heaps = {.rows = {&all, 1, 1}};
    struct freed_numbers blocks = {0};
    struct remote remote;
    struct window window;
    struct error error;

    assert_true(remote_open(&remote, getpid(), &error));
    window_open(&window, &remote, &(struct maps){0});
    spans_add(&window.written, all.start, all.end);
    spans_add(&heaps.arenas, all.start, all.end);
    caches_find(&blocks, &window, &heaps);
    assert_int_equal(blocks.count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(blocks.items[i], (uintptr_t)waiting(i));
    free(blocks.items);
    spans_free(&heaps.arenas);
    window_close(&window);
    remote_close(&remote);
}

static void lists_are_found_with_either_count_and_either_link(void **state)
{
    (void)state;
    for (size_t way = 0; way < 4; way++) {
        lay_out(1 + way / 2, way % 2, WAITING);
        expect_found(WAITING);
    }
}

static void a_list_that_disagrees_with_its_count_is_the_programs_own(void **state)
{
    (void)state;
    for (int count = 0; count <= WAITING + 1; count++) {
        lay_out(2, true, (uint8_t)count);
        expect_found(count == WAITING ? WAITING : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_found_with_either_count_and_either_link),
        cmocka_unit_test(a_list_that_disagrees_with_its_count_is_the_programs_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
