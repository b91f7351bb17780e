/* For a copy of the host that can neither exec nor end soon. It would otherwise keep all that the
 * host goes on to free or overwrite, and every file that the host had mapped. */
#ifndef NMT_PRELOAD_SHED_H
#define NMT_PRELOAD_SHED_H

/* Unmaps all but this library, libc, errno, `arguments`, which ends with NULL, and the places of
 * the stack protector's word: the thread's descriptor and the loader. The caller must be the only
 * thread, run on a stack in the library's static data, and have all signals blocked and no rseq
 * area. */
void shed_host_memory(char *const *arguments);

#endif
