#include "base/progress.h"

#include "support/checks.h"

#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

/* The child names frames until `resume` is closed. */
static pid_t start_naming(int output, const int resume[2])
{
    pid_t child = fork();
    char byte;

    if (child != 0) {
        close(output);
        close(resume[0]);
        return child;
    }
    close(resume[1]);
    if (isatty(output) ? login_tty(output) != 0 : dup2(output, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    progress_allow(getpgrp());
    progress_begin();
    progress_end();
    progress_begin();
    progress_begin();
    progress_note("/lib/first.so");
    progress_end();
    progress_note("/lib/a\033[2J.so");

    ssize_t got = read(resume[0], &byte, 1);

    progress_end();
    _exit(got == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static size_t read_rest(int input, char *text, size_t size, pid_t child)
{
    size_t length = 0;
    int status;

    for (ssize_t got; (got = read(input, text + length, size - length - 1)) > 0;)
        length += (size_t)got;
    text[length] = '\0';
    close(input);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    return length;
}

static void a_terminal_gets_a_line_that_is_cleared(void **state)
{
    static const char line[] = "\rnmt: naming frame 2, in a?[2J.so";
    char text[4096];
    int screen, terminal, resume[2];

    (void)state;
    assert_int_equal(openpty(&screen, &terminal, NULL, NULL, NULL), 0);
    assert_int_equal(pipe(resume), 0);

    pid_t child = start_naming(terminal, resume);

    assert_int_equal(read(screen, text, 1), 1);
    close(resume[1]);

    size_t length = 1 + read_rest(screen, text + 1, sizeof text - 1, child);

    assert_memory_equal(text, line, strlen(line));
    assert_int_equal(text[length - 1], '\r');
    assert_int_equal(strspn(text + length - strlen(line), " "), strlen(line) - 1);
}

static void a_pipe_gets_nothing(void **state)
{
    char text[4096];
    int output[2], resume[2];

    (void)state;
    assert_int_equal(pipe(output), 0);
    assert_int_equal(pipe(resume), 0);

    pid_t child = start_naming(output[1], resume);

    usleep(1300000);
    close(resume[1]);
    assert_int_equal(read_rest(output[0], text, sizeof text, child), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_terminal_gets_a_line_that_is_cleared),
        cmocka_unit_test(a_pipe_gets_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
