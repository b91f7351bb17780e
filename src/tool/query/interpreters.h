/* Tells the frames of Python, Java and Go apart: the machinery that runs them, their standard
 * libraries, installed packages, and the user's own. */
#ifndef NMT_QUERY_INTERPRETERS_H
#define NMT_QUERY_INTERPRETERS_H

#include "profile/profile.h"

/* The language for whose frames a native location gives way, in a stack that has them: the
 * interpreter's C code for Python, and generated code for Java. LEDGER_NATIVE if there is none.
 * `outermost` is its last call. The module is NULL for generated code. */
enum ledger_language interpreters_served_by(const struct profile_module *module,
                                            const struct profile_frame *outermost);

/* Whether the module, outside all of a stack's other frames, only started its thread. */
bool interpreters_is_starter(const struct profile_module *module);

enum interpreters_author {
    INTERPRETERS_STANDARD,
    INTERPRETERS_INSTALLED,
    INTERPRETERS_UNFILED, /* compiled from a string, by the user or by a library */
    INTERPRETERS_USER,
};

/* Of a named call in that language. */
enum interpreters_author interpreters_author_of(enum ledger_language language,
                                                const struct profile_frame *call);

#endif
