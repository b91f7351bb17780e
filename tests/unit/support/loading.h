/* The fixture of the tests that build a ledger and load it. Each test program has its own copy. */
#ifndef NMT_TESTS_LOADING_H
#define NMT_TESTS_LOADING_H

#include "support/builder.h"
#include "support/checks.h"
#include "support/files.h"

static struct builder builder;
static struct profile *profile;
static struct error error;

static inline int tear_down(void **state)
{
    (void)state;
    builder_close(&builder);
    profile_free(profile);
    profile = NULL;
    return 0;
}

static inline bool try_load(void)
{
    profile_free(profile);
    profile = load_descriptor(builder.descriptor, "sample", LOAD_ALL, &error);
    if (profile != NULL)
        files_check(profile);
    return profile != NULL;
}

static inline void load(void)
{
    assert_string_equal(try_load() ? "" : error.message, "");
}

static inline void assert_refused(const char *cause)
{
    assert_null(load_descriptor(builder.descriptor, "sample", LOAD_ALL, &error));
    assert_contains(error.message, "sample");
    assert_contains(error.message, cause);
}

#endif
