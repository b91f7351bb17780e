/* The input is the content of a snapshot's sections, each after its size in two bytes. They are
 * compressed and given right checksums here, which no mutation would achieve. */
#include "files/snapshot_format.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t order[] = SNAPSHOT_ORDER;
    struct snapshot_header header = {SNAPSHOT_MAGIC, SNAPSHOT_VERSION, 0};
    char *file;
    size_t file_size;
    FILE *stream = open_memstream(&file, &file_size);

    fwrite(&header, sizeof header, 1, stream);
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        uint16_t length = 0;

        if (size >= sizeof length) {
            memcpy(&length, data, sizeof length);
            data += sizeof length;
            size -= sizeof length;
        }
        if (length > size)
            length = size;
        files_put_section(stream, order[i], data, length);
        data += length;
        size -= length;
    }
    fclose(stream);
    fuzz_load(file, file_size);
    free(file);
    return 0;
}
