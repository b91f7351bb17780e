/* Under a seccomp filter that allows everything, starts and ends 2,000 threads that allocate, four
 * at a time, with stacks of many sizes. */
#include "hosts/host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

DEFINE_LEAK_HERE(10)

static void *work(void *unused)
{
    leak_here();
    return unused;
}

int main(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    pthread_attr_t attributes;
    pthread_t threads[4];

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
    pthread_attr_init(&attributes);
    for (size_t round = 0; round < 500; round++) {
        pthread_attr_setstacksize(&attributes, 65536 + 4096 * (round * 2749 % 8000));
        for (int i = 0; i < 4; i++)
            CHECK(pthread_create(&threads[i], &attributes, work, NULL) == 0);
        for (int i = 0; i < 4; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
}
