#include "output/export.h"

#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/printable.h"
#include "profile/amount.h"

char *export_text(const char *text)
{
    struct buffer buffer;

    printable_write(buffer_open(&buffer), text);
    return buffer_close(&buffer);
}

char *export_call_name(const struct cached_frame *frame, size_t call)
{
    struct buffer buffer;

    if (frame->calls[call].function != NULL)
        return export_text(frame->calls[call].function);
    if (frame->module == NULL)
        return export_text("[generated code]");
    printable_write(buffer_open(&buffer), basename(frame->module->path));
    fprintf(buffer.stream, "+0x%" PRIx64, frame->offset);
    return buffer_close(&buffer);
}

struct view_site export_other_site(const struct view *view)
{
    struct view_site other = {.category = "[other]"};

    for (size_t i = view->listed_count; i < view->site_count; i++) {
        amount_add_figures(&other.figures, &view->sites[i].figures);
        amount_add_figures(&other.before, &view->sites[i].before);
    }
    return other;
}
