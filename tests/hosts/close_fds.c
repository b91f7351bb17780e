// expect: leak_here 1008 1
// Closes every descriptor above 2 and reuses the low numbers for its own files.
// Nothing else may read, write, close or claim them while it goes on allocating.
#include "host.h"

#include <sys/mman.h>

DEFINE_LEAK_HERE(1008)

enum { FIRST = 3, END = 40 };

static void *allocate(void *unused)
{
    churn(5000);
    return unused;
}

int main(void)
{
    churn(100);
    for (int fd = FIRST; fd < 4096; fd++)
        close(fd);
    for (int fd = FIRST; fd < END; fd++) {
        CHECK(memfd_create("data", 0) == fd);
        CHECK(pwrite(fd, "mine", 4, 0) == 4);
    }

    run_thread(allocate, NULL);
    leak_here();
    usleep(50000);

    for (int fd = FIRST; fd < END; fd++) {
        char text[8] = "";
        CHECK(lseek(fd, 0, SEEK_CUR) == 0);
        CHECK(pread(fd, text, sizeof text - 1, 0) == 4 && strcmp(text, "mine") == 0);
    }
    CHECK(dup(FIRST) == END);
    return 0;
}
