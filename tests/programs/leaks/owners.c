/* Loses 10 sessions, each with a log that has a line, and one log with its line that has no
 * session. With an argument, a cache that is lost too shares the first session's log. */
#include "leaks.h"

#ifndef LOGS
#define LOGS 11
#endif

APART void **open_session(void)
{
    void **session = calloc(1, 40);

    ESCAPE(session);
    return session;
}

APART void **open_cache(void)
{
    void **cache = calloc(1, 56);

    ESCAPE(cache);
    return cache;
}

APART void add_line(void **log)
{
    *log = calloc(1, 5000);
}

APART void add_log(void **session)
{
    *session = calloc(1, 300);
    add_line(*session);
}

/* In its caller, the choice would make the compiler repeat the call of add_log. */
APART void **session_if(int is_wanted, void **none)
{
    return is_wanted ? open_session() : none;
}

APART void lose_all(int has_cache)
{
    for (volatile int i = 0; i < LOGS; i++) {
        void *none;
        void **volatile session = session_if(i < 10, &none);

        add_log(session);
        if (i == 0 && has_cache)
            *open_cache() = *session;
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    lose_all(argc > 1);
    scrub();
    await_scan();
}
