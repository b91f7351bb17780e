/* A server with one worker that lasts. For each line of input, that worker keeps 1 MB more, and
 * five others each take 2 MB and exit without freeing it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noipa)) static void serve_once(void)
{
    kept = malloc(2 << 20);
}

__attribute__((noipa)) static void remember(void)
{
    kept = malloc(1 << 20);
}

int main(void)
{
    int requests[2], answers[2];
    char byte = 0;

    if (pipe(requests) != 0 || pipe(answers) != 0)
        return 1;

    pid_t lasting = fork();

    if (lasting == 0) {
        close(requests[1]);
        do
            remember();
        while (write(answers[1], &byte, 1) == 1 && read(requests[0], &byte, 1) == 1);
        _exit(0);
    }
    while (read(answers[0], &byte, 1) == 1 && printf("%d\n", lasting) > 0 && fflush(stdout) == 0 &&
           getchar() != EOF) {
        for (int i = 0; i < 5; i++) {
            if (fork() == 0) {
                serve_once();
                _exit(0);
            }
            wait(NULL);
        }
        if (write(requests[1], &byte, 1) != 1)
            return 1;
    }
    return 0;
}
