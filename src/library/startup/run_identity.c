#include "startup/run_identity.h"

#include "format/decimal.h"
#include "startup/config.h"
#include "startup/folder.h"
#include "sys/hash.h"
#include "sys/sys.h"

#include <string.h>

enum { MAX_ANCESTORS = 16, PARENT_FIELD = 4, START_FIELD = 22, MAX_LEADING_TEXTS = 8 };

/* Linux counts these ticks on every processor. */
enum { TICKS_PER_SECOND = 100, NS_PER_TICK = 10 * 1000 * 1000 };

static int open_proc_file(uint32_t pid, const char *name)
{
    char path[sizeof "/proc//timens_offsets" + DECIMAL_MAX];
    char *end = stpcpy(path, "/proc/");

    stpcpy(pid == 0 ? stpcpy(end, "self") : decimal_format(end, pid), name);
    return sys_open(AT_FDCWD, path, O_RDONLY, 0);
}

/* The text lasts until the next call, and is empty if the file cannot be read. */
static const char *read_and_close(int fd)
{
    static char text[1024];
    long size = fd < 0 ? 0 : sys_call(SYS_read, fd, text, sizeof text - 1);

    if (fd >= 0)
        sys_close(fd);
    text[size < 0 ? 0 : size] = '\0';
    return text;
}

/* What our time namespace adds to the start of any process, in ticks and modulo 2^64. */
static uint64_t boot_offset(void)
{
    const char *at = strstr(read_and_close(open_proc_file(0, "/timens_offsets")), "boottime");
    uint64_t seconds = 0, ns = 0;

    if (at == NULL)
        return 0;
    at += strcspn(at, "-0123456789");

    bool is_negative = *at == '-';

    if ((at = decimal_parse(at + is_negative, &seconds)) != NULL)
        decimal_parse(at + strspn(at, " "), &ns);
    return (is_negative ? -seconds : seconds) * TICKS_PER_SECOND + ns / NS_PER_TICK;
}

uint64_t run_identity_boot(void)
{
    uint64_t offset = boot_offset();
    const char *id =
        read_and_close(sys_open(AT_FDCWD, "/proc/sys/kernel/random/boot_id", O_RDONLY, 0));

    return *id == '\0' ? 0 : hash_bytes(offset, id, strlen(id));
}

bool run_identity_is_same_start(uint64_t recorded, uint64_t seen)
{
    uint64_t offset = recorded == seen ? 0 : boot_offset();

    /* The kernel adds the offset before it rounds down. */
    return seen - offset - recorded <= (offset != 0);
}

bool run_identity_read_process(uint32_t pid, uint64_t *start_ticks, uint32_t *parent)
{
    uint64_t number = 0;

    /* The second field is the program's name, which may hold anything. */
    const char *at = strrchr(read_and_close(open_proc_file(pid, "/stat")), ')');

    for (int field = 3; at != NULL && (at = strchr(at + 1, ' ')) != NULL; field++) {
        if (field == PARENT_FIELD && decimal_parse(at + 1, &number) != NULL)
            *parent = (uint32_t)number;
        if (field == START_FIELD)
            return decimal_parse(at + 1, start_ticks) != NULL;
    }
    return false;
}

void run_identity_of_self(struct ledger_name *name)
{
    struct stat status;
    uint32_t parent;

    name->pid = sys_pid();
    name->exec_number = 0;
    name->pid_namespace = sys_stat(AT_FDCWD, "/proc/self/ns/pid", &status, 0) ? status.st_ino : 0;
    if (!run_identity_read_process(0, &name->start_ticks, &parent))
        name->start_ticks = 0;
}

struct search {
    struct ledger_name wanted;
    struct ledger_name found; /* its pid is 0 if there is none */
};

static void consider(const struct ledger_name *name, void *argument)
{
    struct search *search = argument;

    if (name->pid == search->wanted.pid && name->pid_namespace == search->wanted.pid_namespace &&
        run_identity_is_same_start(name->start_ticks, search->wanted.start_ticks) &&
        (search->found.pid == 0 || name->exec_number > search->found.exec_number))
        search->found = *name;
}

/* The texts are a ledger's first records. */
static bool read_text(int fd, enum ledger_text_key key, char text[LEDGER_MAX_TEXT])
{
    uint64_t offset = sizeof(struct ledger_header);
    struct ledger_text record = {0};

    for (int i = 0; i < MAX_LEADING_TEXTS; i++, offset += record.record.size) {
        if (sys_call(SYS_pread64, fd, &record, sizeof record, offset) != sizeof record ||
            record.record.type != LEDGER_TEXT)
            break;
        if (record.key == key)
            return sys_call(SYS_pread64, fd, text, LEDGER_MAX_TEXT - FILE_NAMES_MAX,
                            offset + offsetof(struct ledger_text, text)) > 0;
    }
    return false;
}

/* A relative NMT_OUTPUT keeps the meaning that it had where the run began. Another one starts a run
 * of its own. The ledger of a parent that is another user cannot be read, nor can a deleted one,
 * and those are taken on trust. */
static bool adopt_output(int folder, const struct ledger_name *relative)
{
    static char text[LEDGER_MAX_TEXT];
    int fd = folder_open_ledger(folder, relative);

    if (fd < 0)
        return true;

    bool same =
        read_text(fd, LEDGER_TEXT_OUTPUT_SETTING, text) && strcmp(text, config.output_setting) == 0;

    if (same && config.output_setting[0] != '/' && read_text(fd, LEDGER_TEXT_OUTPUT, text))
        stpcpy(config.output, text);
    sys_close(fd);
    return same;
}

/* `line` is of /proc/PID/maps. */
static void consider_mapping(char *line, struct search *search)
{
    char *mark = strstr(line, " (deleted)"), *slash = strrchr(line, '/');
    struct ledger_name name;

    if (mark == NULL || slash == NULL)
        return;
    *mark = '\0';
    if (file_names_parse_ledger(slash + 1, &name))
        consider(&name, search);
}

static void search_mappings(struct search *search)
{
    static char text[CPU_LEAST_PAGE];
    int fd = open_proc_file(search->wanted.pid, "/maps");
    size_t kept = 0;
    long size;

    if (fd < 0)
        return;
    while (search->found.pid == 0 &&
           (size = sys_call(SYS_read, fd, text + kept, sizeof text - kept)) > 0) {
        char *line = text, *end = text + kept + size;

        for (char *next; (next = memchr(line, '\n', (size_t)(end - line))) != NULL;
             line = next + 1) {
            *next = '\0';
            consider_mapping(line, search);
        }
        /* Of a line that is too long, only the end matters. */
        if (end - line > FILE_NAMES_MAX * 2L)
            line = end - FILE_NAMES_MAX * 2L;
        kept = (size_t)(end - line);
        memmove(text, line, kept);
    }
    sys_close(fd);
}

static void search_ancestors(int folder, struct search *search)
{
    uint32_t pid = (uint32_t)sys_call(SYS_getppid);

    for (int i = 0; i < MAX_ANCESTORS && pid != 0 && search->found.pid == 0; i++) {
        search->wanted.pid = pid;
        if (!run_identity_read_process(pid, &search->wanted.start_ticks, &pid)) {
            search->wanted.start_ticks = 0;
            pid = 0;
        }
        folder_scan(folder, consider, search);
        /* Mappings are slow to read, and a tracked ancestor's child has a ledger of its own. */
        if (search->found.pid == 0 && config.run == 0 && i == 0)
            search_mappings(search);
    }
}

bool run_identity_report_untracked(int folder, const struct ledger_name *name, bool was_tracked)
{
    struct search search = {.wanted = *name};

    search_ancestors(folder, &search);
    if (search.found.pid == 0 || search.found.run != name->run)
        return false;
    folder_count_untracked_child(folder, &search.found, was_tracked);
    return true;
}

bool run_identity_join(int folder, struct ledger_name *name, struct ledger_name *relative)
{
    struct search search = {.wanted = *name};

    folder_scan(folder, consider, &search);
    name->exec_number = search.found.pid == 0 ? 0 : search.found.exec_number + 1;
    if (search.found.pid != 0)
        name->start_ticks = search.found.start_ticks;
    search_ancestors(folder, &search);
    *relative = search.found;
    if ((name->run = config.run) != 0)
        return false;
    if (search.found.pid != 0 && adopt_output(folder, &search.found)) {
        name->run = search.found.run;
        return false;
    }
    name->run = sys_now_ns();
    return true;
}
