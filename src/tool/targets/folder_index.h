/* The snapshots in an output folder, by their headers. A watcher may add and retire files at any
 * time. Each file is read once, however often the folder is listed. */
#ifndef NMT_TARGETS_FOLDER_INDEX_H
#define NMT_TARGETS_FOLDER_INDEX_H

#include "base/memory.h"
#include "profile/process_name.h"
#include "targets/load.h"

#include <fcntl.h>

#define FOLDER_INDEX_SNAPSHOTS "*.nmt"

struct folder_file {
    char *path;
    const char *name;
    bool is_member;                 /* it tells of one process; a sum does not */
    struct profile_process process; /* of a member; of its texts, only `executable` is good */
    int64_t date;                   /* the caller's; 0 at first */
    uint64_t note;                  /* the caller's; 0 whenever the file has been read anew */

    /* Private, but for hh.next. */
    ino_t inode;
    bool is_listed, is_read;
    UT_hash_handle hh;
};

struct folder_index {
    /* Set by the caller, with the rest zeroed. */
    int folder;       /* AT_FDCWD unless `is_wary` */
    const char *path; /* from `folder` */
    const char *pattern;
    bool is_wary; /* a link or a damaged file is merely no member */

    struct folder_file *files; /* with those that were listed earlier and are gone now */
    bool any_is_gone;          /* a file of the latest listing was gone before it could be read */
};

/* Lists the folder, and reads the files that are new. Fails if one is damaged. */
bool folder_index_update(struct folder_index *index, struct error *error);

/* Reads one file's header again. */
bool folder_index_read(struct folder_index *index, struct folder_file *file, struct error *error);

/* Forgets the files that no update has listed since the last call. */
void folder_index_forget_unlisted(struct folder_index *index);

/* The run's LEDGER_BOOT; 0 if no member has one. */
uint64_t folder_index_boot_of(const struct folder_index *index, uint64_t run);

/* Returns the first member of the run; the others follow it through folder_index_next. They are by
 * process, then by image, and then oldest first, with the state of an ended image last. Where
 * the clock stepped back during the run, later times are moved on as if it had not. */
struct folder_file *folder_index_first(struct folder_index *index, uint64_t run);
struct folder_file *folder_index_next(const struct folder_file *file);

/* As folder_index_first, for the run of a folder's sum. Processes that a selection left out of the
 * sum cease to be members. */
struct folder_file *folder_index_first_of(struct folder_index *index, const struct profile *sum);

/* As load_path, but a file that retention has deleted meanwhile is no failure: it gives NULL. */
bool folder_index_load(const char *path, enum load_extent extent, struct profile **profile,
                       struct error *error);

void folder_index_free(struct folder_index *index);

#endif
