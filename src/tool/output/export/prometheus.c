#include "output/export/prometheus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/notes.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "output/export.h"
#include "output/export/folded.h"
#include "profile/estimate.h"
#include "profile/module_hash.h"

enum { MAX_NAME_BYTES = 200, MAX_STACK_BYTES = 1000, STACK_FRAMES = 6, NS_PER_SECOND = 1000000000 };

#define OTHER "other"

enum metric {
    RUNNING,
    TAKEN,
    SAMPLE,
    LIVE_BYTES,
    LIVE_ERROR,
    LIVE_BLOCKS,
    ALLOCATED_BYTES,
    ALLOCATED_BLOCKS,
    PEAK,
    RESERVED,
    COMMITTED,
    RESIDENT,
    CATEGORY_LIVE,
    CATEGORY_COMMITTED,
    SITE_BYTES,
    SITE_ERROR,
    SITE_BLOCKS,
    SITE_INFO,
    NOTE_INFO,
    METRIC_COUNT
};

static const struct {
    const char *name, *type, *help;
} metrics[METRIC_COUNT] = {
    [RUNNING] = {"nmt_running", "gauge", "Processes that still run; at 0 the figures are old."},
    [TAKEN] = {"nmt_taken_timestamp_seconds", "gauge", "When the figures were read."},
    [SAMPLE] = {"nmt_sample_bytes", "gauge", "Mean bytes between samples; absent if exact."},
    [LIVE_BYTES] = {"nmt_live_bytes", "gauge", "Heap bytes allocated and not freed."},
    [LIVE_ERROR] = {"nmt_live_error_bytes", "gauge", "The sampling error of nmt_live_bytes."},
    [LIVE_BLOCKS] = {"nmt_live_blocks", "gauge", "Heap blocks allocated and not freed."},
    [ALLOCATED_BYTES] = {"nmt_allocated_bytes_total", "counter", "Heap bytes ever allocated."},
    [ALLOCATED_BLOCKS] = {"nmt_allocated_blocks_total", "counter", "Heap blocks ever allocated."},
    [PEAK] = {"nmt_peak_bytes", "gauge", "The most heap bytes that were live at once."},
    [RESERVED] = {"nmt_reserved_bytes", "gauge", "The live heap, mappings and thread stacks."},
    [COMMITTED] = {"nmt_committed_bytes", "gauge", "The accessible part of what is reserved."},
    [RESIDENT] = {"nmt_resident_bytes", "gauge", "The kernel's RSS."},
    [CATEGORY_LIVE] = {"nmt_category_live_bytes", "gauge", "Live heap bytes by category."},
    [CATEGORY_COMMITTED] = {"nmt_category_committed_bytes", "gauge",
                            "Committed bytes by category."},
    [SITE_BYTES] = {"nmt_site_live_bytes", "gauge", "Live heap bytes by call site."},
    [SITE_ERROR] = {"nmt_site_live_error_bytes", "gauge", "The sampling error of a call site."},
    [SITE_BLOCKS] = {"nmt_site_live_blocks", "gauge", "Live heap blocks by call site."},
    [SITE_INFO] = {"nmt_site_info", "gauge", "The innermost frames of a call site."},
    [NOTE_INFO] = {"nmt_note_info", "gauge", "A cause of incomplete figures or names."},
};

struct sample {
    enum metric metric;
    const char *labels;
    uint64_t value;
};

struct prometheus_page {
    struct sample *samples;
    size_t count, capacity;
    const char *process; /* the labels of the view that is being added */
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
    char *value = export_text(text);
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
    page->samples =
        memory_grow(page->samples, &page->capacity, page->count + 1, sizeof *page->samples);
    page->samples[page->count++] = (struct sample){metric, labels, value};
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

static void add_totals(struct prometheus_page *page, const struct view *view)
{
    const struct profile *profile = view->profile;
    struct profile_figures all = usage_sum(&view->usage);
    uint64_t rss_bytes = usage_rss_bytes(profile), running = 0, taken_ns = 0;

    for (size_t i = 0; i < profile->process_count; i++) {
        running += profile->processes[i].state == PROFILE_RUNNING;
        taken_ns = MAX(taken_ns, profile->processes[i].taken_ns);
    }
    add(page, RUNNING, page->process, running);
    add(page, TAKEN, page->process, taken_ns / NS_PER_SECOND);
    add(page, LIVE_BYTES, page->process, view->total.live.bytes);
    add(page, LIVE_BLOCKS, page->process, view->total.live.blocks);
    add(page, ALLOCATED_BYTES, page->process, view->total.allocated.bytes);
    add(page, ALLOCATED_BLOCKS, page->process, view->total.allocated.blocks);
    add(page, RESERVED, page->process, all.live.bytes);
    add(page, COMMITTED, page->process, all.committed_bytes);
    if (view->sample_bytes != 0) {
        add(page, SAMPLE, page->process, view->sample_bytes);
        add(page, LIVE_ERROR, page->process,
            estimate_error(view->total.live_variance, view->sample_bytes));
    }
    if (profile->peak.known)
        add(page, PEAK, page->process, profile->peak.bytes);
    if (rss_bytes != 0)
        add(page, RESIDENT, page->process, rss_bytes);
}

static void add_categories(struct prometheus_page *page, const struct view *view, size_t top)
{
    uint64_t other_live = 0, other_committed = 0;
    const char *labels;

    for (size_t i = 0; i < view->category_count; i++) {
        const struct view_category *category = &view->categories[i];
        uint64_t committed = usage_sum(&category->usage).committed_bytes;

        if (i >= top || strcmp(category->name, OTHER) == 0) {
            other_live += category->figures.live.bytes;
            other_committed += committed;
            continue;
        }
        labels = one_label(page, "category", category->name);
        add(page, CATEGORY_LIVE, labels, category->figures.live.bytes);
        add(page, CATEGORY_COMMITTED, labels, committed);
    }
    labels = one_label(page, "category", OTHER);
    add(page, CATEGORY_LIVE, labels, other_live);
    add(page, CATEGORY_COMMITTED, labels, other_committed);
}

static void add_site_figures(struct prometheus_page *page, const char *labels,
                             struct profile_figures figures, uint64_t rate)
{
    add(page, SITE_BYTES, labels, figures.live.bytes);
    add(page, SITE_BLOCKS, labels, figures.live.blocks);
    if (rate != 0)
        add(page, SITE_ERROR, labels, estimate_error(figures.live_variance, rate));
}

/* The labels of the figures follow from the site's key alone. Its stack is one example of several,
 * so that has a series of its own. */
static void add_site(struct prometheus_page *page, const struct view_site *site, uint64_t rate)
{
    char id[sizeof "0123456789abcdef"];
    struct buffer labels, stack;

    snprintf(id, sizeof id, "%016" PRIx64, site->id);
    write_label(begin_labels(page, &labels), "site", id, MAX_NAME_BYTES);
    write_label(labels.stream, "category", site->category, MAX_NAME_BYTES);
    if (site->frame_count > 0) {
        char *function = export_call_name(site->frames[0], 0);

        write_label(labels.stream, "function", function, MAX_NAME_BYTES);
        free(function);
    }
    add_site_figures(page, end_labels(page, &labels), site->figures, rate);

    folded_write_stack(buffer_open(&stack), site, STACK_FRAMES);
    write_label(begin_labels(page, &labels), "site", id, MAX_NAME_BYTES);
    write_label(labels.stream, "stack", buffer_close(&stack), MAX_STACK_BYTES);
    add(page, SITE_INFO, end_labels(page, &labels), 1);
    free(stack.bytes);
}

static void add_notes(struct prometheus_page *page, const struct view *view)
{
    struct notes notes = notes_collect(view);

    for (size_t i = 0; i < notes.count; i++) {
        size_t first = 0;

        while (strcmp(notes.items[first].code, notes.items[i].code) != 0)
            first++;
        if (first == i)
            add(page, NOTE_INFO, one_label(page, "code", notes.items[i].code), 1);
    }
    notes_free(&notes);
}

static void add_view(struct prometheus_page *page, const struct view *view, int pid,
                     const struct report_options *options)
{
    label_process(page, view->profile, pid);
    add_totals(page, view);
    add_categories(page, view, options->top != 0 ? options->top : PROMETHEUS_DEFAULT_TOP);
    add_notes(page, view);
    if (options->kind == REPORT_SUMMARY)
        return;
    for (size_t i = 0; i < view->listed_count; i++)
        add_site(page, &view->sites[i], view->sample_bytes);
    add_site_figures(page, one_label(page, "site", OTHER), export_other_site(view).figures,
                     view->sample_bytes);
}

void prometheus_add(struct prometheus_page *page, const struct profile *profile, int pid,
                    const struct report_options *options)
{
    struct report_options ours = *options;

    ours.format = REPORT_PROMETHEUS;

    struct view *view = report_view(profile, &ours);

    add_view(page, view, pid, &ours);
    view_free(view);
}

void prometheus_write_page(FILE *out, const struct prometheus_page *page, bool have_ended)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const char *name = metrics[metric].name;
        bool has_heading = false;

        for (size_t i = 0; i < page->count; i++) {
            const struct sample *sample = &page->samples[i];

            if (sample->metric != metric)
                continue;
            if (!has_heading)
                fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, metrics[metric].help, name,
                        metrics[metric].type);
            has_heading = true;
            fputs(name, out);
            if (*sample->labels != '\0')
                fprintf(out, "{%s}", sample->labels);
            fprintf(out, " %" PRIu64 "\n", metric == RUNNING && have_ended ? 0 : sample->value);
        }
    }
}

void prometheus_write(FILE *out, const struct view *view, const struct report_options *options)
{
    struct prometheus_page *page = prometheus_open();

    add_view(page, view, (int)view->profile->processes[0].pid, options);
    prometheus_write_page(out, page, false);
    prometheus_close(page);
}
