/* The HTTP side of `nmt serve` (docs/services.md). One thread answers all requests, in turn. */
#ifndef NMT_SERVE_HTTP_H
#define NMT_SERVE_HTTP_H

#include "serve/scrape.h"

/* Serves until a signal asks us to stop. `address` is an IP address or localhost. A port of 0 takes
 * any that is free. */
bool http_serve(struct scrape *scrape, const char *address, uint16_t port, struct error *error);

#endif
