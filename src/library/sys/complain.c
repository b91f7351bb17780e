#include "sys/complain.h"

#include "sys/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PARTS = 12 };

static struct {
    dev_t device;
    ino_t inode;
} original;

static struct {
    char *text;
    size_t size;
} kept;

void complain_into(char *text, size_t size)
{
    *text = '\0';
    kept.size = size;
    kept.text = text;
}

static void keep(const char *const *parts)
{
    char *at = kept.text;

    if (*at != '\0')
        return;
    for (; *parts != NULL; parts++)
        at = mempcpy(at, *parts, strnlen(*parts, (size_t)(kept.text + kept.size - 1 - at)));
    *at = '\0';
}

void complain_start(void)
{
    struct stat status;

    sys_stat(STDERR_FILENO, "", &status, 0);
    original.device = status.st_dev;
    original.inode = status.st_ino;
}

bool complain_is_possible(void)
{
    struct stat status;

    return kept.text == NULL && !load_relaxed(&sys_confined) &&
           sys_stat(STDERR_FILENO, "", &status, 0) && status.st_dev == original.device &&
           status.st_ino == original.inode;
}

static uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

void complain_parts(const char *const *parts)
{
    struct iovec pieces[MAX_PARTS + 2] = {{"nmt: ", 5}};
    size_t count = 1;

    if (kept.text != NULL)
        keep(parts);
    if (!complain_is_possible())
        return;
    for (; *parts != NULL && count <= MAX_PARTS; parts++)
        pieces[count++] = (struct iovec){(void *)*parts, strlen(*parts)};
    pieces[count++] = (struct iovec){"\n", 1};

    uint64_t mask = sys_signal_mask(SIG_BLOCK, signal_bit(SIGPIPE) | signal_bit(SIGXFSZ));
    long result = sys_call(SYS_writev, STDERR_FILENO, pieces, count);

    if (result == -EPIPE || result == -EFBIG) {
        uint64_t raised = signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ);
        struct timespec no_wait = {0};

        sys_call(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, sizeof raised);
    }
    sys_signal_mask(SIG_SETMASK, mask);
}

/* glibc has the function from 2.32, and the list for good. Neither allocates or translates. */
__attribute__((weak)) const char *describe_error(int number) __asm__("strerrordesc_np");
__attribute__((weak)) extern const char *const error_texts[] __asm__("_sys_errlist");
__attribute__((weak)) extern const int error_count __asm__("_sys_nerr");

const char *complain_cause(long result)
{
    const char *text = NULL;

    if (describe_error != NULL)
        text = describe_error((int)-result);
    else if (&error_count != NULL && result <= 0 && -result < error_count)
        text = error_texts[-result];
    return text == NULL ? "unknown error" : text;
}
