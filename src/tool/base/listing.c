#include "base/listing.h"

#include "base/memory.h"
#include "base/number.h"

#include <limits.h>

struct listing listing_open(int folder, const char *path)
{
    int descriptor = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct listing listing = {0};

    if (descriptor >= 0 && (listing.stream = fdopendir(descriptor)) == NULL)
        memory_exhausted();
    return listing;
}

bool listing_next(struct listing *listing)
{
    for (const struct dirent *entry;
         listing->stream != NULL && (entry = readdir(listing->stream)) != NULL;) {
        uint64_t number;

        listing->name = entry->d_name;
        listing->inode = entry->d_ino;
        listing->number = number_parse(entry->d_name, 0, INT_MAX, &number) ? (int)number : -1;
        if (entry->d_name[0] != '.')
            return true;
    }
    listing_close(listing);
    return false;
}

void listing_close(struct listing *listing)
{
    if (listing->stream != NULL)
        closedir(listing->stream);
    listing->stream = NULL;
}
