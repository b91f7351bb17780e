#include "output/export/prometheus.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/printable.h"
#include "output/export/export.h"
#include "output/names.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_NAME_BYTES = 200, MAX_STACK_BYTES = 1000, STACK_FRAMES = 6 };

#define OTHER "other"

enum metric {
    RUNNING,
    TAKEN,
    SAMPLE,
    PEAK,
    RESERVED,
    COMMITTED,
    RESIDENT,
    CATEGORY_LIVE,
    CATEGORY_COMMITTED,
    SITE_INFO,
    NOTE_INFO,
    TOTALS,                        /* one for each column */
    SITES = TOTALS + COLUMN_COUNT, /* likewise */
    METRIC_COUNT = SITES + COLUMN_COUNT
};

static const struct {
    const char *name, *help;
} metrics[TOTALS] = {
    [RUNNING] = {"nmt_running", "Processes that still run; at 0 the figures are old."},
    [TAKEN] = {"nmt_taken_timestamp_seconds", "When the figures were read."},
    [SAMPLE] = {"nmt_sample_bytes", "Mean bytes between samples; absent if exact."},
    [PEAK] = {"nmt_peak_bytes", "The most heap bytes that were live at once."},
    [RESERVED] = {"nmt_reserved_bytes", "The live heap, mappings and thread stacks."},
    [COMMITTED] = {"nmt_committed_bytes", "The accessible part of what is reserved."},
    [RESIDENT] = {"nmt_resident_bytes", "The kernel's RSS."},
    [CATEGORY_LIVE] = {"nmt_category_live_bytes", "Live heap bytes by category."},
    [CATEGORY_COMMITTED] = {"nmt_category_committed_bytes", "Committed bytes by category."},
    [SITE_INFO] = {"nmt_site_info", "The innermost frames of a call site."},
    [NOTE_INFO] = {"nmt_note_info", "A cause of incomplete figures or names."},
};

struct sample {
    enum metric metric;
    const char *labels;
    uint64_t value;
};

struct prometheus_page {
    struct sample *samples;
    size_t count, capacity;
    const char *process; /* the labels of the table that is being added */
    struct arena arena;
};

struct prometheus_page *prometheus_open(void)
{
    return memory_allocate(1, sizeof(struct prometheus_page));
}

void prometheus_close(struct prometheus_page *page)
{
    if (page == NULL)
        return;
    arena_free(&page->arena);
    free(page->samples);
    free(page);
}

/* A value that had to be changed gains a hash of the original, since two series with equal labels
 * would spoil the scrape. */
static void write_label(FILE *out, const char *name, const char *text, size_t most_bytes)
{
    char *value = printable_copy(text);
    size_t size = strnlen(value, most_bytes);

    while ((value[size] & 0xc0) == 0x80) /* inside a character */
        size--;
    value[size] = '\0';
    fprintf(out, "%s%s=\"", ftell(out) > 0 ? "," : "", name);
    for (const char *next = value; *next != '\0'; next++) {
        if (*next == '"' || *next == '\\')
            fputc('\\', out);
        fputc(*next, out);
    }
    if (strcmp(value, text) != 0)
        fprintf(out, "~%08" PRIx32, (uint32_t)hash_text(0, text));
    fputc('"', out);
    free(value);
}

static FILE *begin_labels(const struct prometheus_page *page, struct buffer *labels)
{
    fputs(page->process, buffer_open(labels));
    return labels->stream;
}

static const char *end_labels(struct prometheus_page *page, struct buffer *labels)
{
    const char *text = arena_string(&page->arena, buffer_close(labels));

    free(labels->bytes);
    return text;
}

static const char *one_label(struct prometheus_page *page, const char *name, const char *text)
{
    struct buffer labels;

    write_label(begin_labels(page, &labels), name, text, MAX_NAME_BYTES);
    return end_labels(page, &labels);
}

static void add(struct prometheus_page *page, enum metric metric, const char *labels,
                uint64_t value)
{
    ARRAY_APPEND(page->samples, page->count, page->capacity,
                 (struct sample){metric, labels, value});
}

static const char *program_of(const struct profile_process *process)
{
    return process->executable != NULL ? basename(process->executable) : "";
}

/* A sum has no pid, and a program only if all its processes share one. */
static void label_process(struct prometheus_page *page, const struct profile *profile, int pid)
{
    const struct profile_process *first = profile->processes;
    bool is_one_program = true;
    struct buffer labels;

    for (size_t i = 1; i < profile->process_count; i++)
        is_one_program &= strcmp(program_of(first), program_of(&profile->processes[i])) == 0;
    buffer_open(&labels);
    if (is_one_program)
        write_label(labels.stream, "program", program_of(first), MAX_NAME_BYTES);
    if (profile->process_count == 1 && pid != 0)
        fprintf(labels.stream, ",pid=\"%d\"", pid);
    else if (profile->process_count == 1)
        fprintf(labels.stream, ",pid=\"%" PRIu32 "\",pid_namespace=\"%" PRIu64 "\"", first->pid,
                first->pid_namespace);
    page->process = end_labels(page, &labels);
}

/* A site may join the others, so nothing of a site only grows. */
static void add_columns(struct prometheus_page *page, const struct table *table, enum metric first,
                        const char *labels, const struct measures *measures)
{
    for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
        if (columns[id].help != NULL && table_shows(table, TABLE_HEAP, id) &&
            (first == TOTALS || !columns[id].only_grows))
            add(page, first + id, labels, table_value(table, measures, id));
    }
}

static void add_totals(struct prometheus_page *page, const struct table *table)
{
    const struct profile *profile = table->profile;
    struct profile_figures all = usage_sum(&table->usage).now;
    uint64_t rss_bytes = profile_rss_bytes(profile);

    add(page, RUNNING, page->process, profile_count_in_state(profile, PROFILE_RUNNING));
    add(page, TAKEN, page->process, profile_taken_ns(profile) / NS_PER_SECOND);
    add_columns(page, table, TOTALS, page->process, &table->total);
    add(page, RESERVED, page->process, all.live.bytes);
    add(page, COMMITTED, page->process, all.committed_bytes);
    if (table->sampling.rate != 0)
        add(page, SAMPLE, page->process, table->sampling.rate);
    if (profile->peak.known)
        add(page, PEAK, page->process, profile->peak.bytes);
    if (rss_bytes != 0)
        add(page, RESIDENT, page->process, rss_bytes);
}

static void add_category(struct prometheus_page *page, const char *name, uint64_t live,
                         uint64_t committed)
{
    const char *labels = one_label(page, "category", name);

    add(page, CATEGORY_LIVE, labels, live);
    add(page, CATEGORY_COMMITTED, labels, committed);
}

static void add_categories(struct prometheus_page *page, const struct table *table, size_t top)
{
    uint64_t other_live = 0, other_committed = 0;

    for (size_t i = 0; i < table->category_count; i++) {
        const struct table_category *category = &table->categories[i];
        uint64_t live = usage_heap(&category->usage).now.live.bytes;
        uint64_t committed = usage_sum(&category->usage).now.committed_bytes;

        if (i < top && strcmp(category->name, OTHER) != 0) {
            add_category(page, category->name, live, committed);
        } else {
            other_live += live;
            other_committed += committed;
        }
    }
    add_category(page, OTHER, other_live, other_committed);
}

/* The labels of the figures follow from the site's key alone. Its stack is one example of several,
 * so that has a series of its own. */
static void add_site(struct prometheus_page *page, struct printer *printer, struct table *table,
                     const struct row *row)
{
    struct names_key key = names_of_key(table_site_key(table, row));
    struct buffer labels, folded;
    struct measures measures = table_measures(table, row);
    struct stack stack;

    table_stack(table, row, &stack);
    write_label(begin_labels(page, &labels), "site", key.text, MAX_NAME_BYTES);
    write_label(labels.stream, "category", row->category, MAX_NAME_BYTES);
    if (stack.count > 0) {
        char *function = names_of_call(stack.frames[0], 0);

        write_label(labels.stream, "function", function, MAX_NAME_BYTES);
        free(function);
    }
    add_columns(page, table, SITES, end_labels(page, &labels), &measures);

    folded_write_stack(buffer_open(&folded), printer, &stack, STACK_FRAMES, row->category);
    write_label(begin_labels(page, &labels), "site", key.text, MAX_NAME_BYTES);
    write_label(labels.stream, "stack", buffer_close(&folded), MAX_STACK_BYTES);
    add(page, SITE_INFO, end_labels(page, &labels), 1);
    free(folded.bytes);
}

static void add_notes(struct prometheus_page *page, const struct notes *notes)
{
    bool is_added[NOTE_COUNT] = {false};

    for (size_t i = 0; i < notes->count; i++) {
        enum note_id id = notes->items[i].id;

        if (!is_added[id])
            add(page, NOTE_INFO, one_label(page, "code", note_kinds[id].code), 1);
        is_added[id] = true;
    }
}

void prometheus_add(struct prometheus_page *page, struct printer *printer,
                    const struct analysis *analysis, int pid)
{
    struct table *table = analysis->table;
    const struct table_list *list = &table->lists[TABLE_HEAP];
    struct measures other = table_omitted(table, list);

    label_process(page, table->profile, pid);
    add_totals(page, table);
    add_categories(page, table, printer->top != 0 ? printer->top : PROMETHEUS_DEFAULT_TOP);
    add_notes(page, &analysis->notes);
    if (printer->kind == REPORT_SUMMARY)
        return;
    for (size_t i = 0; i < list->listed_count; i++)
        add_site(page, printer, table, list->rows[i]);
    add_columns(page, table, SITES, one_label(page, "site", OTHER), &other);
}

/* Writes the lines that introduce the metric, and returns its name, which the caller frees. */
static char *introduce(FILE *out, enum metric metric)
{
    const struct column *column =
        metric >= TOTALS ? &columns[(metric - TOTALS) % COLUMN_COUNT] : NULL;
    bool is_counter = column != NULL && column->only_grows;
    char *name = column == NULL ? memory_format("%s", metrics[metric].name)
                                : memory_format("nmt_%s%s%s", metric >= SITES ? "site_" : "",
                                                column->key, is_counter ? "_total" : "");

    fprintf(out, "# HELP %s %s%s\n# TYPE %s %s\n", name,
            column != NULL ? column->help : metrics[metric].help,
            metric >= SITES ? " By call site." : "", name, is_counter ? "counter" : "gauge");
    return name;
}

void prometheus_write_page(FILE *out, const struct prometheus_page *page, bool have_ended,
                           int writer)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        char *name = NULL;

        for (size_t i = 0; i < page->count; i++) {
            const struct sample *sample = &page->samples[i];

            if (sample->metric != metric)
                continue;
            if (name == NULL)
                name = introduce(out, metric);
            fputs(name, out);
            if (writer > 1)
                fprintf(out, "{%s%swriter=\"%d\"}", sample->labels,
                        *sample->labels != '\0' ? "," : "", writer);
            else if (*sample->labels != '\0')
                fprintf(out, "{%s}", sample->labels);
            fprintf(out, " %" PRIu64 "\n", metric == RUNNING && have_ended ? 0 : sample->value);
        }
        free(name);
    }
}

void prometheus_write(struct printer *printer, const struct analysis *analysis)
{
    struct prometheus_page *page = prometheus_open();

    prometheus_add(page, printer, analysis, (int)analysis->table->profile->processes[0].pid);
    prometheus_write_page(printer->out, page, false, 1);
    prometheus_close(page);
}
