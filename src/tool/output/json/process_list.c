/* `nmt ps` as JSON. */
#include "output/json/parts.h"

#include "base/clock.h"
#include "output/names.h"

void json_write_process_list(struct printer *printer, const struct process_list *list)
{
    struct json_writer json = json_begin_report(printer);

    json_begin_lines(&json, "processes");
    for (const struct process_list_row *row = list->rows; row < list->rows + list->count; row++) {
        json_begin_object(&json, NULL);
        json_put_number(&json, "pid", row->pid);
        json_put_number(&json, "uid", row->uid);
        json_put_text(&json, "state", names_of_states[row->state].key);
        json_put_number(&json, "started_ms", row->started_ns / NS_PER_MS);
        json_put_number(&json, "live_bytes", row->live.bytes);
        json_put_number(&json, "live_blocks", row->live.blocks);
        json_put_text(&json, "command", row->command);
        json_put_text(&json, "title", row->title);
        json_put_text(&json, "ledger", row->ledger);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
