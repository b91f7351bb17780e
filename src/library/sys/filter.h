/* Reads the host's seccomp filters, to learn which further calls are safe while `sys_confined`. */
#ifndef NMT_SYS_FILTER_H
#define NMT_SYS_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* Around each attempt to install one. `program` is read only if the kernel has accepted it, and is
 * NULL for strict mode. */
void filter_before_install(void);
void filter_after_install(bool is_installed, const struct sock_fprog *program);

/* Whether all of these system calls are let through, whatever their arguments. False in any doubt.
 */
bool filter_allows_all(const short *numbers, size_t count);

#define FILTER_ALLOWS(...)                                                                         \
    filter_allows_all((const short[]){__VA_ARGS__}, sizeof(short[]){__VA_ARGS__} / sizeof(short))

#endif
