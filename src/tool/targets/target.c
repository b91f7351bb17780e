#include "targets/target.h"

#include "base/memory.h"
#include "profile/merge.h"
#include "profile/process_name.h"
#include "targets/folder.h"
#include "targets/load.h"
#include "targets/process.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Stands for whichever image of a process has its live bytes counted. */
#define LIVE_IMAGE UINT32_MAX

struct claim {
    UT_hash_handle hh;
    struct ledger_name image;
    char *const *target;
};

struct claims {
    struct claim *table;
    struct arena arena;
};

struct profile *target_load(const char *target, const char *ledger_dir, struct error *error)
{
    struct profile *profile = NULL;
    struct stat status;
    bool exists = stat(target, &status) == 0;
    int pid = process_parse_id(target);

    if (*target == '\0' || target[strspn(target, "0123456789")] != '\0')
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

static bool claim_image(struct claims *claims, const struct profile_process *process,
                        uint32_t image, char *const *target, struct error *error)
{
    struct claim *claim, *ours = arena_allocate(&claims->arena, sizeof *ours);

    ours->image = process_name_of(process);
    ours->image.exec_number = image;
    ours->target = target;
    HASH_FIND(hh, claims->table, &ours->image, sizeof ours->image, claim);
    if (claim == NULL) {
        HASH_ADD(hh, claims->table, image, sizeof ours->image, ours);
        return true;
    }
    return claim->target == target ||
           fail(error,
                "%s and %s both hold process %" PRIu32 ", which would be counted twice; leave one "
                "out, or compare them with `nmt diff`",
                *claim->target, *target, process->pid);
}

static bool claim_processes(struct claims *claims, const struct profile *part, char *const *target,
                            struct error *error)
{
    for (size_t i = 0; i < part->process_count; i++) {
        const struct profile_process *process = &part->processes[i];
        bool called_exec =
            process->state == PROFILE_REPLACED || process->state == PROFILE_LOST_AT_EXEC;

        if (!claim_image(claims, process, process->exec_number, target, error) ||
            (!called_exec && !claim_image(claims, process, LIVE_IMAGE, target, error)))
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
    HASH_CLEAR(hh, claims.table);
    arena_free(&claims.arena);
    return sum;
}
