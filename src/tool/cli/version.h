#ifndef NMT_CLI_VERSION_H
#define NMT_CLI_VERSION_H

#define VERSION_TEXT "0.1.0"

#endif
