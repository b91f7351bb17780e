// expect: leak_here 2056 2
// Loads a copy of a plugin from a path with spaces and a quote in it. While the plugin
// is in use, the file is replaced by something else and then deleted.
#include "host.h"

#include <fcntl.h>
#include <sys/sendfile.h>

int main(void)
{
    char directory[PATH_MAX / 2], path[PATH_MAX];
    const char *temp = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/old plugins XXXXXX", temp ? temp : "/tmp");
    CHECK(mkdtemp(directory) != NULL);
    snprintf(path, sizeof path, "%s/the user's (1).so", directory);

    int from = open(plugin_path(".plugin.so"), O_RDONLY);
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
    CHECK(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 24) > 0);
    close(from);
    close(to);

    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(unlink(path) == 0);
    plugin_function *leak = find_function(plugin, "leak_here");

    to = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
    CHECK(to >= 0 && write(to, "half an upgrade", 15) == 15);
    close(to);
    leak();

    CHECK(unlink(path) == 0 && rmdir(directory) == 0);
    leak();
    return 0;
}
