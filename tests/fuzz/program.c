/* The input is a program that is about to be run, and its loader or interpreter if it calls that
 * "sample". Slashes are taken out, so that it can name no file of this machine. */
#include "format/program.h"
#include "fuzz.h"

#include <elf.h>

static enum program_obstacle examine(char interpreter[PROGRAM_SCRIPT_LINE])
{
    int home = open(".", O_PATH | O_CLOEXEC);
    int free_descriptor = fuzz_free_descriptor();

    files_require(chdir(fuzz_folder) == 0);

    enum program_obstacle obstacle = program_examine(AT_FDCWD, "sample", interpreter);

    files_require(fuzz_free_descriptor() == free_descriptor && fchdir(home) == 0);
    close(home);
    return obstacle;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *file = calloc(size + SELFMAG, 1);
    char interpreter[PROGRAM_SCRIPT_LINE];

    for (size_t i = 0; i < size; i++)
        file[i] = (char)(data[i] == '/' ? '_' : data[i]);
    fuzz_file(file, size);

    enum program_obstacle obstacle = examine(interpreter);
    size_t length = strnlen(interpreter, sizeof interpreter);

    files_require(program_obstacle_text(obstacle) != NULL);
    files_require(obstacle == PROGRAM_NO_OBSTACLE || memcmp(file, ELFMAG, SELFMAG) == 0);
    files_require(obstacle != PROGRAM_SETUID && obstacle != PROGRAM_SETGID &&
                  obstacle != PROGRAM_CAPABILITIES);
    files_require(length < sizeof interpreter && strpbrk(interpreter, " \t\n") == NULL);
    files_require(length == 0 ||
                  (strncmp(file, "#!", 2) == 0 && memmem(file, size, interpreter, length) != NULL));
    free(file);
    return 0;
}
