/* What we import that only glibc has, or only a newer one. The imports are weak, so that musl's
 * loader, which ends a program whose preload it cannot link, accepts the library. There it only
 * forwards. No import names a version: see mk/library.mk. */
#ifndef NMT_SYS_GLIBC_ONLY_H
#define NMT_SYS_GLIBC_ONLY_H

#pragma weak __libc_stack_end
#pragma weak _r_debug
#pragma weak dlopen /* called only under musl; before glibc 2.34 it is libdl's */

#endif
