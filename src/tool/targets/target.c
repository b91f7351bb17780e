#include "targets/target.h"

#include "base/array.h"
#include "base/intern.h"
#include "profile/merge.h"
#include "profile/process_name.h"
#include "targets/folder.h"
#include "targets/load.h"
#include "targets/process.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Stands for whichever image of a process has its live bytes counted. */
#define LIVE_EXEC_NUMBER UINT32_MAX

/* The first target that held each image. */
struct claims {
    struct intern names;
    char *const **items;
    size_t count, capacity;
};

bool target_is_pid(const char *target)
{
    return *target != '\0' && target[strspn(target, "0123456789")] == '\0';
}

struct profile *target_load(const char *target, const char *ledger_dir, struct error *error)
{
    struct profile *profile = NULL;
    struct stat status;
    bool exists = stat(target, &status) == 0;
    int pid = process_parse_id(target);

    if (!target_is_pid(target))
        return exists && S_ISDIR(status.st_mode) ? folder_load(target, error)
                                                 : load_path(target, LOAD_ALL, error);
    if (pid == 0)
        error_set(error, "%s is not a process id", target);
    else
        profile = process_load_id(pid, ledger_dir, error);
    if (profile == NULL && exists)
        error_set(error, "%s; for the file or folder of that name, write ./%s", error->message,
                  target);
    return profile;
}

static bool claim(struct claims *claims, struct ledger_name name, char *const *target,
                  struct error *error)
{
    uint32_t number = intern_add(&claims->names, &name, sizeof name);

    if (number == claims->count)
        ARRAY_PUSH(claims, target);
    return claims->items[number] == target ||
           fail(error,
                "%s and %s both hold process %" PRIu32 ", which would be counted twice; leave one "
                "out, or compare them with `nmt diff`",
                *claims->items[number], *target, name.pid);
}

static bool claim_processes(struct claims *claims, const struct profile *part, char *const *target,
                            struct error *error)
{
    for (size_t i = 0; i < part->process_count; i++) {
        const struct profile_process *process = &part->processes[i];
        struct ledger_name name = process_name_of(process), live = name;

        live.exec_number = LIVE_EXEC_NUMBER;
        if (!claim(claims, name, target, error) ||
            (!profile_called_exec(process) && !claim(claims, live, target, error)))
            return false;
    }
    return true;
}

struct profile *target_load_sum(char *const *targets, size_t count, const char *ledger_dir,
                                struct error *error)
{
    if (count == 1)
        return target_load(targets[0], ledger_dir, error);

    struct profile *sum = profile_create();
    struct claims claims = {0};

    for (size_t i = 0; i < count && sum != NULL; i++) {
        struct profile *part = target_load(targets[i], ledger_dir, error);

        if (part == NULL || !claim_processes(&claims, part, &targets[i], error) ||
            !merge_add(sum, part, error)) {
            profile_free(sum);
            sum = NULL;
        }
        profile_free(part);
    }
    intern_free(&claims.names);
    free((void *)claims.items);
    return sum;
}
