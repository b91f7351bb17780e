/* How much of a ledger or a snapshot is read. */
#ifndef NMT_FILES_LOAD_EXTENT_H
#define NMT_FILES_LOAD_EXTENT_H

enum load_extent {
    LOAD_ALL,
    /* Only `processes`, at a cost that does not follow the file's size, for scanning folders. The
     * rest of the file is not checked, and a ledger's texts are left NULL. */
    LOAD_PROCESSES,
};

#endif
