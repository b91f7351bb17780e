#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "cli/reading.h"
#include "cli/version.h"
#include "format/launcher.h"

static void print_help(FILE *out)
{
    fputs("Usage: nmt COMMAND [FLAGS] [ARGUMENTS]\n\n"
          "Shows which call stacks of a native program hold how much memory.\n\n"
          "Commands:\n",
          out);
    for (const struct command *const *command = command_table; *command != NULL; command++) {
        if (!(*command)->hidden)
            fprintf(out, "  %-14s%s\n", (*command)->name, (*command)->summary);
    }
    fputs("\nExamples:\n"
          "  nmt run -o out -- ./server --port 80   # track a program\n"
          "  nmt detail out                         # read its report\n\n"
          "`nmt COMMAND --help` describes a command. `nmt --version` prints the version.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    const char *separator = "The commands are";

    for (const struct command *const *command = command_table; *command != NULL; command++) {
        if (strcasecmp((*command)->name, name) == 0)
            return *command;
    }
    complain("'%s' is not a command", name);
    for (const struct command *const *command = command_table; *command != NULL; command++) {
        if (!(*command)->hidden) {
            fprintf(stderr, "%s %s", separator, (*command)->name);
            separator = ",";
        }
    }
    fputs("; see `nmt --help`\n", stderr);
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return COMMAND_FAILED;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("nmt " VERSION_TEXT);
        return EXIT_SUCCESS;
    }

    bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
                      strcmp(argv[1], "help") == 0;

    if (wants_help && argc == 2) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }

    const struct command *command = find_command(argv[wants_help ? 2 : 1]);

    if (command == NULL)
        return COMMAND_FAILED;
    if (wants_help)
        return command_main(command, NULL, 2, (char *[]){argv[2], "--help", NULL});
    return command_main(command, command->work ? reading_run : command->run, argc - 1, argv + 1);
}

static void restore_loader_variables(void)
{
    for (char **entry = environ; *entry != NULL; entry++) {
        if (strncmp(*entry, LAUNCHER_MARK, strlen(LAUNCHER_MARK)) == 0)
            *entry += strlen(LAUNCHER_MARK);
    }
}

int main(int argc, char **argv)
{
    restore_loader_variables();

    int status = dispatch(argc, argv);

    if (status == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout))) {
        complain("cannot write to standard output: %s", strerror(errno));
        return COMMAND_FAILED;
    }
    return status;
}
