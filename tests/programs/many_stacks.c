// many_stacks LEVELS: from each of 2^LEVELS stacks, frees a block of 50 bytes and leaks one of
// 3,000. Its heap is all from brk, so that every mmap after the loader's is the tracker's.
// many_stacks LEVELS KIB: first takes all the heap it needs, and lets its address space grow by
// KIB.
#include "hosts/host.h"
#include "programs/past_tracker.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>

DEFINE_LEAK_HERE(3000)

__attribute__((noinline)) static void descend(int levels)
{
    if (levels == 0) {
        void *volatile block = malloc(50);
        CHECK(block != NULL);
        leak_here();
        free(block);
        return;
    }
    descend(levels - 1);
    descend(levels - 1);
    __asm__ volatile(""); // no tail call
}

static void limit_address_space(size_t heap, size_t room)
{
    // Past the tracker, which has then mapped nothing for blocks yet.
    CHECK(mallopt(M_TOP_PAD, (int)heap) == 1 && mallopt(M_TRIM_THRESHOLD, INT_MAX) == 1);
    CHECK(malloc_past_tracker(1) != NULL);

    char text[200] = "";
    int fd = open("/proc/self/statm", O_RDONLY);
    CHECK(fd >= 0 && read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    rlim_t size = atol(text) * getpagesize() + room;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){size, size}) == 0);
}

int main(int count, char **arguments)
{
    CHECK(count >= 2 && mallopt(M_MMAP_MAX, 0) == 1 && mallopt(M_TOP_PAD, 1 << 20) == 1);
    if (count == 3)
        limit_address_space(3100UL << atoi(arguments[1]), atol(arguments[2]) << 10);
    errno = EDOM;
    descend(atoi(arguments[1]));
    CHECK(errno == EDOM);
    return write(STDOUT_FILENO, "done\n", 5) != 5;
}
