/* Adds the frames of a language's runtime to the stacks of held threads. */
#ifndef NMT_INSPECT_THREADS_LANGUAGES_H
#define NMT_INSPECT_THREADS_LANGUAGES_H

#include "inspect/elf_images.h"
#include "proc/peek.h"
#include "profile/thread_dump.h"

struct languages;

/* Finds the runtimes while the process still runs, and flags their modules. The images and the
 * profile must outlive the result; the images may be updated. */
struct languages *languages_open(const struct remote *remote, const struct maps *maps,
                                 const struct elf_images *images, struct profile *profile);
void languages_close(struct languages *languages);

/* For a thread that has its native frames. All calls must come within one pause. */
void languages_add_frames(struct languages *languages, struct peek *peek, uint64_t thread_pointer,
                          struct thread_dump_task *thread);

#endif
