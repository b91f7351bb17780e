// Sends 1,000 batches of log lines, compressed where that makes them smaller. Every 25th batch is
// encrypted and does not shrink, and on that path compress_batch forgets deflateEnd. So 40 zlib
// streams leak: 10,723,840 bytes in 200 blocks under deflateInit2_, with zlib 1.2.13. Link with
// -lz.
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { BATCHES = 1000, BATCH_SIZE = 4096, ENCRYPTED_EVERY = 25 };

static void read_batch(unsigned char *batch, int number)
{
    static const char line[] = "GET /index.html 200\n";

    for (size_t i = 0; i < BATCH_SIZE; i++)
        batch[i] = number % ENCRYPTED_EVERY == 0 ? rand() : line[i % (sizeof line - 1)];
}

// Returns the compressed size, or 0 if that would be no smaller.
static size_t compress_batch(unsigned char *batch, unsigned char *packed)
{
    z_stream stream = {0};

    if (deflateInit(&stream, Z_DEFAULT_COMPRESSION) != Z_OK)
        return 0;
    stream.next_in = batch;
    stream.avail_in = BATCH_SIZE;
    stream.next_out = packed;
    stream.avail_out = BATCH_SIZE;
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        return 0; // the leak
    deflateEnd(&stream);
    return stream.total_out;
}

static size_t ship_batch(int number)
{
    unsigned char batch[BATCH_SIZE], packed[BATCH_SIZE];

    read_batch(batch, number);
    size_t size = compress_batch(batch, packed);
    return size > 0 ? size : BATCH_SIZE;
}

int main(void)
{
    size_t sent = 0;

    for (int number = 0; number < BATCHES; number++)
        sent += ship_batch(number);
    printf("sent %d batches in %zu bytes\n", BATCHES, sent);
    return 0;
}
