#include "sys/spawn_folder.h"

#include "sys/sys.h"

struct action {
    enum { ACTION_CLOSE, ACTION_DUP2, ACTION_OPEN, ACTION_CHDIR, ACTION_FCHDIR } kind;

    union {
        struct {
            int from, to;
        } dup2;

        struct {
            int fd;
            const char *path;
            int flags;
            mode_t mode;
        } open;

        const char *chdir;
        int fchdir;
    };
};

/* Opens what `fd`, which may be AT_FDCWD, will stand for in the child after `count` actions. */
static int open_after(const struct action *actions, int count, int fd)
{
    while (count-- > 0) {
        const struct action *action = &actions[count];
        const char *path = NULL;

        if (action->kind == ACTION_FCHDIR && fd == AT_FDCWD)
            fd = action->fchdir;
        else if (action->kind == ACTION_DUP2 && fd == action->dup2.to)
            fd = action->dup2.from;
        else if (action->kind == ACTION_CHDIR && fd == AT_FDCWD)
            path = action->chdir;
        else if (action->kind == ACTION_OPEN && fd == action->open.fd)
            path = action->open.path;
        if (path == NULL)
            continue;

        int base = open_after(actions, count, AT_FDCWD);
        int folder = sys_open(base, path, O_PATH | O_DIRECTORY, 0);

        if (base >= 0)
            sys_close(base);
        return folder < 0 ? -1 : folder;
    }
    return fd == AT_FDCWD ? fd : sys_open(fd, ".", O_PATH | O_DIRECTORY, 0);
}

int spawn_folder_open(const posix_spawn_file_actions_t *actions)
{
    if (actions == NULL)
        return AT_FDCWD;
    return open_after((const struct action *)actions->__actions, actions->__used, AT_FDCWD);
}
