/* A file's base name, or a function's, without what a rebuild or an upgrade changes. */
#ifndef NMT_BASE_STABLE_NAME_H
#define NMT_BASE_STABLE_NAME_H

/* Drops the hashes of cargo and auditwheel, a version before the name's end or a last .so, and all
 * but the first number after .so. The caller frees the result. */
char *stable_name_of(const char *base);

/* Of such a name, also drops the number after .so, versions anywhere, and that in a Python module's
 * tag. */
void stable_name_cut_to_stem(char *name);

/* The end of the name, after the hash of the sources that cgo puts into those of its stubs. */
const char *stable_name_of_function(const char *function);

#endif
