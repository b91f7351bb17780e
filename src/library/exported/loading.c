/* Follows the loader: what has to be done before any constructor runs, and as each object arrives.
 */
#include "exported/lsan.h"
#include "preload/entry.h"
#include "preload/redirect.h"
#include "preload/unseen.h"
#include "sys/namespaces.h"

extern char **__libc_stack_end; // NOLINT(*-reserved-identifier,cert-dcl*): the loader's

/* As settings.c reads it, which calls libc: blanks and case aside. `word` is in lower case. */
static bool says(const char *text, const char *word)
{
    for (; *text != '\0'; text++) {
        if (*text > ' ' && (*text | ' ') != *word++)
            return false;
    }
    return *word == '\0';
}

/* The kernel's block is the count, the arguments, NULL, and the environment. */
static bool is_set_to(const char *prefix, const char *word)
{
    for (char **entry = __libc_stack_end + (size_t)*__libc_stack_end + 2; *entry != NULL; entry++) {
        size_t same = 0;

        while (prefix[same] != '\0' && prefix[same] == (*entry)[same])
            same++;
        if (prefix[same] == '\0')
            return says(*entry + same, word);
    }
    return false;
}

static void prepare(void)
{
    static bool is_done;
    const struct link_map *first = _r_debug.r_map;
    const struct link_map *tracker = first;

    /* Either is still 0 if the executable has a copy of it that is yet to be filled in. */
    if (is_done || first == NULL || __libc_stack_end == NULL)
        return;
    is_done = true;
    while (tracker != NULL && tracker->l_ld != _DYNAMIC)
        tracker = tracker->l_next;
    /* After libc, we were loaded by dlopen or as some library's dependency, and see next to
     * nothing.
     */
    if (tracker == NULL || elf_image_definer(tracker, "gnu_get_libc_version") == NULL ||
        is_set_to("NMT_LEVEL=", "off"))
        return;
    /* Those that are there by now are LD_AUDIT's, and no part of the program. */
    namespaces_note(first);
    redirect_interfaces(first, tracker);
    if (is_set_to("NMT_AT_EXIT=", "leaks"))
        lsan_reveal(first, tracker);
}

/* The loader calls this as it relocates libnmt.so, which is the only time before the constructors
 * of the host's libraries. The executable, and a sanitizer, cannot run yet and may define any of
 * libc's functions. So nothing that this reaches may call another object. */
__attribute__((used)) static void (*resolve_prepare(void))(void)
{
    prepare();
    return prepare;
}

/* musl's loader gives up on a private indirect function. It passes over an exported one, and then
 * finds its own function of this name. The pointer is never called. */
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
EXPORTED void __dls3(void) __attribute__((ifunc("resolve_prepare")));
__attribute__((used)) static void (*const prepare_early)(void) = __dls3;
// NOLINTEND(*-reserved-identifier,cert-dcl*)

__attribute__((constructor)) static void start(void)
{
    if (elf_image_is_glibc())
        prepare();
    if (entry_open()) {
        unseen_start();
        lsan_start();
    }
}

__attribute__((destructor)) static void stop(void)
{
    unseen_check_namespaces();
}

/* The start-up code of each object calls this profiling hook, if anyone defines it. Wrapping dlopen
 * instead would break $ORIGIN. */
EXPORTED void __gmon_start__(void) // NOLINT(*-reserved-identifier,cert-dcl*)
{
    unseen_check_object(elf_image_map_at((uintptr_t)__builtin_return_address(0)));
}
