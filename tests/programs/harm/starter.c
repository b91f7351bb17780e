/* Starts a program in the given way, after changes to its own state, and fails if that does.
 * usage: starter WAY PROGRAM [NAME=VALUE | -NAME | empty | chroot | nobody | leave | ACTION]...
 * With `leave` it does not wait. An ACTION of posix_spawn is chdir:DIR, fchdir:DIR, or open:DIR,
 * for which the child opens the folder itself. */
#include "hosts/host.h"

#include <fcntl.h>
#include <spawn.h>
#include <wordexp.h>

enum { NOBODY = 65534, NOT_IMPLEMENTED = 38, SPARE_FD = 20 };

static posix_spawn_file_actions_t actions;
static int leaves;

static int add_action(const char *word, const char *folder)
{
    if (word[0] == 'c')
        return posix_spawn_file_actions_addchdir_np(&actions, folder);
    if (word[0] == 'f')
        return posix_spawn_file_actions_addfchdir_np(&actions, open(folder, O_RDONLY));
    return posix_spawn_file_actions_addopen(&actions, SPARE_FD, folder, O_RDONLY, 0) ||
           posix_spawn_file_actions_adddup2(&actions, SPARE_FD, SPARE_FD + 1) ||
           posix_spawn_file_actions_addfchdir_np(&actions, SPARE_FD + 1);
}

static void change(char *word)
{
    if (strcmp(word, "empty") == 0)
        CHECK(clearenv() == 0);
    else if (strcmp(word, "chroot") == 0)
        CHECK(chroot("jail") == 0 && chdir("/") == 0);
    else if (strcmp(word, "nobody") == 0)
        CHECK(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    else if (strcmp(word, "leave") == 0)
        leaves = 1;
    else if (word[strcspn(word, ":=")] == ':')
        CHECK(add_action(word, strchr(word, ':') + 1) == 0);
    else
        CHECK((word[0] == '-' ? unsetenv(word + 1) : putenv(word)) == 0);
}

static int use_shell(const char *way, const char *program)
{
    char words[PATH_MAX];
    wordexp_t result;

    // NOLINTBEGIN(cert-env33-c): it is what is tested
    if (strcmp(way, "system") == 0)
        return system(program);
    if (strcmp(way, "popen") == 0)
        return leaves ? popen(program, "r") == NULL : pclose(popen(program, "w"));
    // NOLINTEND(cert-env33-c)
    snprintf(words, sizeof words, "$(%s)", program);
    CHECK(wordexp(words, &result, WRDE_SHOWERR) == 0 && result.we_wordc == 1);
    puts(result.we_wordv[0]);
    wordfree(&result);
    return 0;
}

static int spawn(const char *way, char **arguments)
{
    __typeof__(&posix_spawn) function = dlsym(RTLD_DEFAULT, way);
    int child, status = 0;

    errno = function == NULL ? ENOSYS
                             : function(&child, *arguments, &actions, NULL, arguments, environ);
    if (errno == ENOSYS)
        exit(NOT_IMPLEMENTED);
    CHECK(errno == 0 && (leaves || wait(&status) > 0));
    return status;
}

static _Noreturn void execute(const char *way, char **arguments)
{
    if (strcmp(way, "execvp") == 0)
        execvp(*arguments, arguments);
    else if (strcmp(way, "fexecve") == 0)
        fexecve(open(*arguments, O_PATH), arguments, environ);
    else if (strcmp(way, "execveat") == 0)
        execveat(open(".", O_PATH), *arguments, arguments, environ, 0);
    else
        execv(*arguments, arguments);
    _exit(1);
}

static int start(const char *way, char **arguments)
{
    if (strstr(way, "spawn") != NULL)
        return spawn(way, arguments);
    if (strstr(way, "exec") == NULL && strstr(way, "ork") == NULL)
        return use_shell(way, *arguments);

    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested
    pid_t child = strcmp(way, "vfork") == 0   ? vfork()
                  : strcmp(way, "_Fork") == 0 ? _Fork()
                                              : fork();

    if (child == 0)
        execute(way, arguments); // NOLINT(clang-analyzer-unix.Vfork): it only calls exec
    return leaves ? child < 0 : exit_code(child);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    churn(1);
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    for (int i = 3; i < argc; i++)
        change(argv[i]);
    return start(argv[1], (char *[]){argv[2], NULL}) != 0;
}
