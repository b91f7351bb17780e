#include "format/file_names.h"

#include "format/decimal.h"

#include <string.h>

enum { FIELDS = 5 };

static void format(char *text, const uint64_t *fields, int count, const char *suffix)
{
    text = stpcpy(text, "nmt");
    for (int i = 0; i < count; i++) {
        *text++ = '-';
        text = decimal_format(text, fields[i]);
    }
    stpcpy(text, suffix);
}

static void format_process(char *text, const struct ledger_name *name, const char *suffix)
{
    uint64_t fields[] = {name->pid, name->exec_number, name->start_ticks, name->pid_namespace,
                         name->run};

    format(text, fields, FIELDS, suffix);
}

void file_names_format_ledger(char text[FILE_NAMES_MAX], const struct ledger_name *name)
{
    format_process(text, name, ".ledger");
}

void file_names_format_raw(char text[FILE_NAMES_MAX], const struct ledger_name *name)
{
    format_process(text, name, ".nmt");
}

void file_names_format_supervisor(char text[FILE_NAMES_MAX], uint64_t run)
{
    format(text, &run, 1, ".supervisor");
}

bool file_names_parse_ledger(const char *text, struct ledger_name *name)
{
    uint64_t fields[FIELDS];

    if (strncmp(text, "nmt", 3) != 0)
        return false;
    text += 3;
    for (int i = 0; i < FIELDS; i++) {
        if (*text != '-' || (text = decimal_parse(text + 1, &fields[i])) == NULL)
            return false;
    }
    if (strcmp(text, ".ledger") != 0 || fields[0] > UINT32_MAX || fields[1] > UINT32_MAX)
        return false;
    *name = (struct ledger_name){.pid = (uint32_t)fields[0],
                                 .exec_number = (uint32_t)fields[1],
                                 .start_ticks = fields[2],
                                 .pid_namespace = fields[3],
                                 .run = fields[4]};
    return true;
}
