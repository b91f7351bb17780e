#include "collect/textfile.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "proc/liveness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void textfile_add(struct textfile *textfile, const struct profile *profile, int pid)
{
    if (textfile->next == NULL)
        textfile->next = prometheus_open();
    report_add_metrics(textfile->next, profile, pid, &(struct report_options){0});
}

/* A name is held by a claim on that byte of the folder. */
static void claim_name(struct textfile *textfile, const struct report_folder *output)
{
    textfile->slot = 1;
    textfile->claim = openat(output->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (!liveness_claim(textfile->claim, textfile->slot))
        textfile->slot++;
    textfile->name = textfile->slot == 1 ? memory_format("nmt.prom")
                                         : memory_format("nmt-%d.prom", textfile->slot);
}

bool textfile_write(struct textfile *textfile, struct report_folder *output, struct error *error)
{
    bool have_ended = textfile->next == NULL;
    struct buffer text;

    if (!have_ended) {
        prometheus_close(textfile->shown);
        textfile->shown = textfile->next;
        textfile->next = NULL;
    }
    if (textfile->shown == NULL)
        return true;
    if (textfile->name == NULL)
        claim_name(textfile, output);
    prometheus_write_page(buffer_open(&text), textfile->shown, have_ended, textfile->slot);

    bool is_written = report_folder_write_text(output, textfile->name, buffer_close(&text), error);

    free(text.bytes);
    return is_written;
}

void textfile_close(struct textfile *textfile)
{
    if (textfile->name != NULL && textfile->claim >= 0)
        close(textfile->claim);
    prometheus_close(textfile->next);
    prometheus_close(textfile->shown);
    free(textfile->name);
    *textfile = (struct textfile){0};
}
