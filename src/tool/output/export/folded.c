#include "output/export/export.h"

#include "base/printable.h"
#include "output/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Takes the name over. The format has no escapes: a semicolon would end the frame, and a number
 * after a last space would be read as a figure. */
static void write_name(FILE *out, char *name)
{
    char *space = strrchr(name, ' ');

    if (space != NULL && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
    for (char *next = name; (next = strchr(next, ';')) != NULL;)
        *next = ':';
    fputs(name, out);
    free(name);
}

static void format_frame(FILE *out, const struct frame *frame)
{
    for (size_t i = frame->call_count; i-- > 0;) {
        write_name(out, names_of_call(frame, i));
        if (i > 0)
            fputc(';', out);
    }
}

void folded_write_stack(FILE *out, struct printer *printer, const struct stack *stack, size_t most,
                        const char *category)
{
    if (stack->count == 0)
        write_name(out, printable_copy(category));
    for (size_t i = MIN(stack->count, most); i-- > 0;) {
        struct frame_text text = printer_frame_text(printer, stack->frames[i], format_frame);

        fwrite_unlocked(text.bytes, 1, text.size, out);
        if (i > 0)
            fputc_unlocked(';', out);
    }
}

void folded_write(struct printer *printer, const struct analysis *analysis)
{
    const struct table *table = analysis->table;
    const struct table_list *list = &table->lists[TABLE_HEAP];
    struct stack stack;

    for (size_t i = 0; i <= list->listed_count; i++) {
        const struct row *row = i < list->listed_count ? list->rows[i] : NULL;
        struct measures measures =
            row != NULL ? table_measures(table, row) : table_omitted(table, list);
        uint64_t before = table_before(table, &measures, table_order(table));
        uint64_t now = table_value(table, &measures, table_order(table));

        if (before == 0 && now == 0)
            continue;
        stack.count = 0;
        if (row != NULL)
            table_stack(table, row, &stack);
        folded_write_stack(printer->out, printer, &stack, SIZE_MAX,
                           row != NULL ? row->category : EXPORT_OTHER_SITES);
        if (table->base != NULL)
            fprintf(printer->out, " %" PRIu64, before);
        fprintf(printer->out, " %" PRIu64 "\n", now);
    }
}
