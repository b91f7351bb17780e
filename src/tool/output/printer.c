#include "output/printer.h"

#include "base/memory.h"

#include <stdlib.h>

struct frame_text printer_frame_text(struct printer *printer, const struct frame *frame,
                                     frame_formatter *format)
{
    if (frame->number >= printer->capacity)
        printer->texts = memory_grow_zeroed(printer->texts, &printer->capacity,
                                            (size_t)frame->number + 1, sizeof *printer->texts);

    struct frame_text *text = &printer->texts[frame->number];
    struct buffer *scratch = &printer->scratch;

    if (text->bytes == NULL) {
        rewind(scratch->stream != NULL ? scratch->stream : buffer_open(scratch));
        format(scratch->stream, frame);
        if (fflush(scratch->stream) != 0 || ferror(scratch->stream))
            memory_exhausted();
        *text = (struct frame_text){arena_copy(&printer->arena, scratch->bytes, scratch->size),
                                    scratch->size};
    }
    return *text;
}

void printer_free(struct printer *printer)
{
    if (printer->scratch.stream != NULL)
        free(buffer_close(&printer->scratch));
    arena_free(&printer->arena);
    free(printer->texts);
}
