#include "preload/interval.h"

#include "format/decimal.h"
#include "format/output_formats.h"
#include "startup/config.h"
#include "startup/folder.h"
#include "sys/complain.h"
#include "sys/sys.h"

#include <errno.h>
#include <string.h>

enum { NS_PER_MS = 1000000, FLAG_SIZE = sizeof "--every=ms" + DECIMAL_MAX };

enum { FORMATS_SIZE = sizeof "--format=" OUTPUT_FORMAT_NAMES };

static const char consequence[] = "no periodic reports";

static char *format_flag(char text[FLAG_SIZE], const char *flag, uint64_t value, const char *unit)
{
    stpcpy(decimal_format(stpcpy(text, flag), value), unit);
    return text;
}

/* NULL for the default, which has two bounds and so no spelling. */
static char *format_keep(char text[FLAG_SIZE], const struct settings_keep *keep)
{
    if (keep->age_ns != SETTINGS_UNBOUNDED)
        return format_flag(text, "--keep=", keep->age_ns / NS_PER_MS, "ms");
    if (keep->bytes == SETTINGS_UNBOUNDED)
        return format_flag(text, "--keep=", keep->count, "");
    if (keep->count == SETTINGS_UNBOUNDED)
        return format_flag(text, "--keep=", keep->bytes, "B");
    return NULL;
}

static char *format_formats(char text[FORMATS_SIZE], unsigned formats)
{
    char *end = stpcpy(text, "--format=");

    for (unsigned format = 0; format < REPORT_FORMAT_COUNT; format++) {
        if (formats & 1U << format)
            end = stpcpy(stpcpy(end, output_formats[format].name), ",");
    }
    end[-1] = '\0';
    return text;
}

int interval_spawn(int folder, uint64_t run, spawn_cue *cue)
{
    const struct settings *settings = &config.settings;
    char id[FLAG_SIZE], every[FLAG_SIZE], keep[FLAG_SIZE], formats[FORMATS_SIZE];
    char *arguments[] = {
        NULL,
        "watch-run",
        format_flag(id, "", run, ""),
        "--output",
        config.output,
        "--ledger-dir",
        config.ledger_dir,
        settings->at_exit == SETTINGS_RAW ? "--at-exit=raw" : "--at-exit=report",
        format_flag(every, "--every=", settings->interval_ns / NS_PER_MS, "ms"),
        format_formats(formats, settings->formats),
        format_keep(keep, &settings->keep),
        NULL,
    };

    return spawn_detached(arguments, folder, consequence, cue);
}

int interval_open(void)
{
    return sys_open(AT_FDCWD, config.ledger_dir, O_RDONLY | O_DIRECTORY, 0);
}

int interval_start(uint64_t run)
{
    int folder = interval_open();
    long result = folder < 0 ? folder : folder_claim(folder, run);
    int orphan = 0;

    if (result == 0)
        orphan = interval_spawn(folder, run, NULL);
    else if (result != -EEXIST)
        complain(consequence, ": cannot lock ", config.ledger_dir, ": ", complain_cause(result));
    if (folder >= 0)
        sys_close(folder);
    return orphan;
}
