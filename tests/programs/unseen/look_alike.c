/* Imports what tcmalloc does, and takes the address of one of them as it does. It holds MESSAGE. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void *__sbrk(intptr_t change); // NOLINT(*-reserved-identifier,cert-dcl*): glibc's

#ifndef MESSAGE
#define MESSAGE ""
#endif

#pragma weak pthread_key_create

static pthread_key_t key;

void work(void)
{
    if (pthread_key_create != NULL && pthread_key_create(&key, NULL) != 0 &&
        madvise(__sbrk(0), 0, MADV_NORMAL) != 0)
        puts(MESSAGE);
}

__attribute__((used)) static void (*const keep)(void) = work;
