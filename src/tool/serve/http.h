/* The HTTP side of `nmt serve` (docs/services.md). One thread answers all requests, in turn. */
#ifndef NMT_SERVE_HTTP_H
#define NMT_SERVE_HTTP_H

#include "serve/scrape.h"

#include <netdb.h>

struct http {
    struct scrape *scrape; /* set by the caller; it belongs to the thread until http_stop */

    struct MHD_Daemon *daemon;
    bool is_loopback;
    char url[NI_MAXHOST + sizeof "http://[]:65535"];
};

/* `address` is an IP address or localhost. A port of 0 takes any that is free. */
bool http_start(struct http *http, const char *address, uint16_t port, struct error *error);

/* Waits for the answer that is being made, and closes all connections. */
void http_stop(struct http *http);

#endif
