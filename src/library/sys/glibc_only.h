/* What we import that only glibc has. The imports are weak, so that musl's loader, which ends a
 * program whose preload it cannot link, accepts the library. There it only forwards. */
#ifndef NMT_SYS_GLIBC_ONLY_H
#define NMT_SYS_GLIBC_ONLY_H

#pragma weak __libc_single_threaded
#pragma weak __libc_stack_end
#pragma weak __pthread_register_cancel
#pragma weak __pthread_unregister_cancel
#pragma weak _r_debug
#pragma weak strerrordesc_np

#endif
