#include "top/top_screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/statistics.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/scale.h"
#include "output/text/text.h"
#include "profile/estimate.h"
#include "top/terminal.h"

enum {
    CELL_WIDTH = 10,
    NAME_COLUMNS = 24, /* kept for the site's name, at the cost of figures */
    ROOMY_ROWS = 8,    /* with fewer, only the list and its titles are shown */
    MOST_UNITS = 99999,
    NS_PER_SECOND = 1000000000,
};

static const char *const titles[TOP_SORTS] = {"LIVE", "BLOCKS", "GROWTH", "ALLOC/s"};

static const char *const hints[] = {
    [TOP_SITES] = "q quit  ? help  Enter stack  b baseline  / filter  l n g a sort",
    [TOP_STACK] = "q quit  ? help  Esc back  b baseline  arrows scroll",
    [TOP_HELP] = "q quit  Esc back  arrows scroll",
};

static const char help[] = "l       Sort by LIVE: the bytes that a site holds\n"
                           "n       Sort by BLOCKS: the number of blocks that it holds\n"
                           "g       Sort by GROWTH: the change in LIVE since the baseline\n"
                           "a       Sort by ALLOC/s: bytes allocated a second, freed or not\n"
                           "b       Set the baseline to now\n"
                           "Enter   Open the site's stack\n"
                           "/       Filter by function, file or module; * ^ $ as in --filter\n"
                           "Esc     Go back, or clear the filter\n"
                           "Arrows  Move, as do j, k, PgUp, PgDn, Home and End\n"
                           "q       Quit\n";

/* The rows that are still free. */
struct area {
    size_t top, bottom, columns;
};

struct text {
    FILE *out;
    char *bytes;
    size_t size;
};

static FILE *text_open(struct text *text)
{
    text->out = open_memstream(&text->bytes, &text->size);
    if (text->out == NULL)
        memory_exhausted();
    return text->out;
}

/* The caller frees the result. */
static char *text_close(struct text *text)
{
    if (fclose(text->out) != 0)
        memory_exhausted();
    return text->bytes;
}

/* Takes the line over, which may hold users' text. */
static void put(size_t row, enum terminal_style style, char *line)
{
    struct text text;

    printable_write(text_open(&text), line);
    terminal_write(row, 0, 0, style, text_close(&text));
    free(text.bytes);
    free(line);
}

static struct scale_text size_text(uint64_t bytes)
{
    enum scale scale = SCALE_KB;

    while (scale != SCALE_GB && bytes / scale_unit(scale) > MOST_UNITS)
        scale = scale == SCALE_KB ? SCALE_MB : SCALE_GB;
    return scale_format(bytes, scale);
}

static struct scale_text cell_text(const struct top_model_row *row, enum top_model_sort column)
{
    uint64_t growth = (uint64_t)row->growth_bytes;
    struct scale_text cell = {"0"};

    if (column == TOP_BY_LIVE)
        cell = size_text(row->figures.live.bytes);
    else if (column == TOP_BY_BLOCKS)
        snprintf(cell.text, sizeof cell.text, "%" PRIu64, row->figures.live.blocks);
    else if (column == TOP_BY_RATE && row->bytes_per_second > 0)
        cell = size_text(row->bytes_per_second);
    else if (column == TOP_BY_GROWTH && growth != 0)
        snprintf(cell.text, sizeof cell.text, "%c%.22s", row->growth_bytes > 0 ? '+' : '-',
                 size_text(row->growth_bytes > 0 ? growth : -growth).text);
    return cell;
}

/* What follows a row's live bytes where there is room; empty if they are exact. */
static struct scale_text error_text(const struct top_model *model, const struct top_model_row *row)
{
    uint64_t error = estimate_error(row->figures.live_variance, model->sample_bytes);
    struct scale_text text = {""};

    if (error != 0)
        snprintf(text.text, sizeof text.text, " ±%.20s", size_text(error).text);
    return text;
}

/* A narrow screen keeps the column of the sort, and then the most useful ones. */
static bool is_shown(const struct top_model *model, size_t columns, enum top_model_sort column)
{
    static const enum top_model_sort by_use[] = {TOP_BY_LIVE, TOP_BY_GROWTH, TOP_BY_RATE,
                                                 TOP_BY_BLOCKS};
    size_t needed = NAME_COLUMNS + CELL_WIDTH;

    for (size_t i = 0; i < TOP_SORTS && column != model->sort; i++) {
        needed += by_use[i] != model->sort ? CELL_WIDTH : 0;
        if (by_use[i] == column)
            return needed <= columns;
    }
    return true;
}

/* Draws the row's figures, or the titles for NULL. Returns the column of the name. */
static size_t draw_cells(const struct top_model *model, const struct area *area,
                         const struct top_model_row *row, enum terminal_style style)
{
    struct text text;

    text_open(&text);
    for (enum top_model_sort column = 0; column < TOP_SORTS; column++) {
        if (!is_shown(model, area->columns, column))
            continue;
        if (row != NULL)
            fprintf(text.out, " %*s", CELL_WIDTH - 1, cell_text(row, column).text);
        else
            fprintf(text.out, "%*s%s", CELL_WIDTH - (int)strlen(titles[column]),
                    column == model->sort ? "*" : "", titles[column]);
    }
    terminal_write(area->top, 0, 0, style, text_close(&text));
    free(text.bytes);
    return text.size + 2;
}

/* The stack on one line, innermost first. */
static void write_name(FILE *out, struct identity *identity, size_t site)
{
    struct cached_frame frames[LEDGER_MAX_DEPTH];
    size_t count = identity_frames(identity, site, frames);

    if (count == 0)
        printable_write(out, identity_site(identity, site)->category);
    for (const struct cached_frame *frame = frames; frame < frames + count; frame++) {
        for (size_t i = 0; i < frame->call_count; i++) {
            fputs(frame > frames || i > 0 ? " < " : "", out);
            if (frame->calls[i].function != NULL) {
                printable_write(out, frame->calls[i].function);
            } else if (frame->module != NULL) {
                printable_write(out, basename(frame->module->path));
                fprintf(out, "+0x%" PRIx64, frame->offset);
            } else {
                fputs("[generated code]", out);
            }
        }
    }
}

static void place_cursor(struct top_screen *screen)
{
    const struct top_model *model = &screen->model;
    size_t count = model->row_count, rows = screen->page_rows;

    if (!screen->is_following || count == 0)
        screen->cursor = 0;
    else if (screen->cursor >= count)
        screen->cursor = count - 1;
    for (size_t i = 0; i < count && screen->is_following; i++) {
        if (model->rows[i].site == screen->site)
            screen->cursor = i;
    }
    if (count > 0)
        screen->site = model->rows[screen->cursor].site;
    if (screen->first_row + rows > count)
        screen->first_row = count > rows ? count - rows : 0;
    if (screen->first_row + rows <= screen->cursor)
        screen->first_row = screen->cursor + 1 - rows;
    if (screen->first_row > screen->cursor)
        screen->first_row = screen->cursor;
}

static void draw_sites(struct top_screen *screen, struct area area)
{
    const struct top_model *model = &screen->model;

    if (area.bottom - area.top > 1) {
        size_t column = draw_cells(model, &area, NULL, TERMINAL_BOLD);

        terminal_write(area.top++, column, 0, TERMINAL_BOLD, "SITE");
    }
    screen->page_rows = area.bottom - area.top;
    place_cursor(screen);
    if (model->row_count == 0)
        terminal_write(area.top, 0, 0, TERMINAL_PLAIN,
                       model->filter != NULL ? "No site matches." : "No site holds anything.");
    for (size_t i = screen->first_row; i < model->row_count && area.top < area.bottom; i++) {
        enum terminal_style style = i == screen->cursor ? TERMINAL_REVERSE : TERMINAL_PLAIN;
        size_t column = draw_cells(model, &area, &model->rows[i], style);
        struct text name;

        write_name(text_open(&name), model->identity, model->rows[i].site);
        terminal_write(area.top++, column, screen->skipped_columns, style, text_close(&name));
        free(name.bytes);
    }
}

static bool is_first_nameless_of_module(const struct cached_frame *frames, size_t index)
{
    for (size_t i = 0; i <= index && frames[index].module != NULL; i++) {
        if (frames[i].module == frames[index].module && frames[i].calls[0].function == NULL)
            return i == index;
    }
    return false;
}

static void write_stack(FILE *out, const struct top_screen *screen)
{
    struct identity *identity = screen->model.identity;
    const struct identity_site *site = identity_site(identity, screen->site);
    enum ledger_end end = identity_catalog(identity)->stacks[site->example].end;
    struct top_model_row row = top_model_row_of(&screen->model, screen->site);
    struct cached_frame frames[LEDGER_MAX_DEPTH];
    size_t count = identity_frames(identity, screen->site, frames);

    printable_line(out, "Site in %s: live %s%s #%" PRIu64 ", growth %s, allocating %s/s",
                   site->category, cell_text(&row, TOP_BY_LIVE).text,
                   error_text(&screen->model, &row).text, row.figures.live.blocks,
                   cell_text(&row, TOP_BY_GROWTH).text, cell_text(&row, TOP_BY_RATE).text);
    fprintf(out, "Allocated in all: %s #%" PRIu64 "\n\n",
            size_text(row.figures.allocated.bytes).text, row.figures.allocated.blocks);
    for (size_t i = 0; i < count; i++)
        text_format_frame(out, &frames[i]);
    if (end != LEDGER_END_COMPLETE && count > 1)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[end].label);
    for (size_t i = 0; i < count; i++) {
        if (is_first_nameless_of_module(frames, i) && frames[i].module->problem != NULL)
            printable_line(out, "Note: %s %s.", frames[i].module->path, frames[i].module->problem);
    }
}

static void write_help(FILE *out, const struct top_screen *screen)
{
    fputs(help, out);
    for (size_t i = 0; i < screen->notes.count; i++) {
        fputc('\n', out);
        printable_line(out, "Note: %s.", screen->notes.items[i].text);
    }
}

static void draw_text_page(struct top_screen *screen, struct area area)
{
    struct text text;
    size_t count = 0;

    (screen->page == TOP_STACK ? write_stack : write_help)(text_open(&text), screen);

    char *rest = text_close(&text);

    for (size_t i = 0; i < text.size; i++)
        count += rest[i] == '\n';
    screen->page_rows = area.bottom - area.top;
    if (screen->first_line + screen->page_rows > count)
        screen->first_line = count > screen->page_rows ? count - screen->page_rows : 0;
    for (size_t i = 0; i < count && area.top < area.bottom; i++) {
        const char *line = strsep(&rest, "\n");

        if (i >= screen->first_line)
            terminal_write(area.top++, 0, screen->skipped_columns, TERMINAL_PLAIN, line);
    }
    free(text.bytes);
}

static void draw_heading(const struct top_screen *screen, struct area *area)
{
    const struct top_model *model = &screen->model;
    const struct top_model_row *total = &model->total;
    uint64_t seconds = (model->latest_ns - model->baseline_ns) / NS_PER_SECOND;

    put(area->top++, TERMINAL_BOLD, memory_format("Process %d: %s", screen->pid, screen->command));
    put(area->top++, TERMINAL_PLAIN,
        memory_format("Live %s%s #%" PRIu64 ", growth %s in %" PRIu64 ":%02" PRIu64 ":%02" PRIu64
                      ", allocating %s/s",
                      cell_text(total, TOP_BY_LIVE).text, error_text(model, total).text,
                      total->figures.live.blocks, cell_text(total, TOP_BY_GROWTH).text,
                      seconds / 3600, seconds / 60 % 60, seconds % 60,
                      cell_text(total, TOP_BY_RATE).text));
    if (screen->notes.count > 0) {
        put(area->top, TERMINAL_PLAIN,
            memory_format("Note 1 of %zu (see ?): %s.", screen->notes.count,
                          screen->notes.items[0].text));
    }
    area->top++;
}

static void draw_footer(const struct top_screen *screen, size_t row)
{
    if (screen->is_typing) {
        put(row, TERMINAL_BOLD, memory_format("Filter: %s_", screen->filter));
    } else if (screen->page == TOP_SITES && screen->model.filter != NULL) {
        put(row, TERMINAL_PLAIN,
            memory_format("Filter: %s  (Esc clears it)  q quit  ? help", screen->filter));
    } else {
        terminal_write(row, 0, 0, TERMINAL_PLAIN, hints[screen->page]);
    }
}

void top_screen_draw(struct top_screen *screen)
{
    struct terminal_size size = terminal_begin();
    struct area area = {0, size.rows, size.columns};

    if (size.rows >= ROOMY_ROWS)
        draw_heading(screen, &area);
    if (size.rows >= ROOMY_ROWS || screen->is_typing)
        draw_footer(screen, --area.bottom);
    if (screen->status != NULL && area.top < area.bottom)
        put(area.top++, TERMINAL_REVERSE, memory_format("%s", screen->status));
    if (screen->page == TOP_SITES)
        draw_sites(screen, area);
    else
        draw_text_page(screen, area);
    terminal_show();
}
