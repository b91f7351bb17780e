#include "output/interned.h"

#include <inttypes.h>

#include "analysis/statistics.h"
#include "output/json/json.h"
#include "output/json/json_parts.h"
#include "output/text/text.h"

enum { INTERNED_VERSION = 1 };

struct printer {
    FILE *out;
    const struct profile *profile;
    const struct interned_request *request;
    struct frame_cache *cache;
    struct focus_judge *judge;
    size_t printed;
};

static bool has_id(const struct profile *profile, uint32_t id)
{
    for (size_t i = 0; i < profile->stack_count; i++) {
        if (profile->stacks[i].id == id)
            return true;
    }
    return false;
}

bool interned_check(const struct profile *profile, const struct interned_request *request,
                    const char *target, struct error *error)
{
    for (size_t i = 0; i < request->id_count; i++) {
        if (!has_id(profile, request->ids[i]))
            return fail(error,
                        "%s has no stack %" PRIu32 "; an id is valid only for the process to which "
                        "nmt_stack_here or nmt_stack_of gave it",
                        target, request->ids[i]);
    }
    return true;
}

static bool is_marker(const struct cached_frame *frame)
{
    return frame->module == NULL && frame->calls[0].function == NULL;
}

static void write_frames(const struct printer *printer, const struct profile_stack *stack,
                         const char *separator)
{
    struct profile_site site = {.locations = stack->locations,
                                .location_count = stack->location_count};
    struct focus_start start = focus_start_of(printer->judge, &site);
    bool follows_marker = false;

    for (uint32_t i = start.location; i < stack->location_count; i++, start.call = 0) {
        const struct cached_frame *frame = frame_cache_get(printer->cache, stack->locations[i]);
        uint32_t first =
            printer->request->shows_inlined ? start.call : (uint32_t)frame->call_count - 1;

        if (follows_marker && is_marker(frame))
            continue;
        follows_marker = is_marker(frame);
        frame = frame_cache_get_part(printer->cache, stack->locations[i], first, false);
        fputs(i > start.location ? separator : "", printer->out);
        fwrite(frame->text, 1, frame->text_size, printer->out);
    }
}

static void write_text(const struct printer *printer, const struct profile_stack *stack)
{
    const struct profile *profile = printer->profile;
    FILE *out = printer->out;

    fputs(printer->printed > 0 ? "\n" : "", out);
    if (profile->process_count > 1)
        fprintf(out, "Stack %" PRIu32 " of process %" PRIu32 ":\n", stack->id,
                profile->processes[stack->process].pid);
    else if (printer->request->id_count > 1)
        fprintf(out, "Stack %" PRIu32 ":\n", stack->id);
    write_frames(printer, stack, "");
    if (stack->location_count == 0)
        fputs("[no stack]\n", out);
    else if (stack->end == LEDGER_END_DEPTH)
        fputs("[stack truncated]\n", out); /* by the program's limit, not by NMT_DEPTH */
    else if (stack->end != LEDGER_END_COMPLETE)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[stack->end].label);
}

static void write_json(const struct printer *printer, const struct profile_stack *stack)
{
    bool is_truncated = stack->end != LEDGER_END_COMPLETE;
    FILE *out = printer->out;

    json_parts_item(out, printer->printed);
    fprintf(out,
            "{\"id\":%" PRIu32 ",\"pid\":%" PRIu32 ",\"truncated\":%s,\"truncated_by\":", stack->id,
            printer->profile->processes[stack->process].pid, is_truncated ? "true" : "false");
    json_parts_value(out, json_parts_string(is_truncated ? statistics_ends[stack->end].key : NULL));
    fputs(",\"frames\":[", out);
    write_frames(printer, stack, ",");
    fputs("]}", out);
}

void interned_write(FILE *out, const struct profile *profile,
                    const struct interned_request *request, const struct report_options *options)
{
    bool is_json = options->format == REPORT_JSON;
    struct symbolizer *symbolizer = symbolize_open(profile);
    struct printer printer = {
        .out = out,
        .profile = profile,
        .request = request,
        .cache = frame_cache_open(profile, symbolizer,
                                  is_json ? json_report_format_frame : text_format_frame, false),
        .judge = focus_open(&options->focus, profile, symbolizer),
    };

    if (is_json)
        fprintf(out, "{\"version\":%d,\n \"stacks\":[", INTERNED_VERSION);
    for (size_t i = 0; i < request->id_count; i++) {
        for (size_t j = 0; j < profile->stack_count; j++) {
            if (profile->stacks[j].id != request->ids[i])
                continue;
            (is_json ? write_json : write_text)(&printer, &profile->stacks[j]);
            printer.printed++;
        }
    }
    if (is_json)
        fputs("]}\n", out);
    focus_close(printer.judge);
    frame_cache_close(printer.cache);
    symbolize_close(symbolizer);
}
