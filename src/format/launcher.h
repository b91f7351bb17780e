/* The archive's launcher puts this before the name of each of the loader's variables, and nmt takes
 * it off again. They are meant for the programs that nmt starts, and a library that they name may
 * need a newer glibc than the archive has. */
#ifndef NMT_FORMAT_LAUNCHER_H
#define NMT_FORMAT_LAUNCHER_H

#define LAUNCHER_MARK "nmt-launcher:"

#endif
