#include "files/snapshot.h"
#include "files/snapshot_format.h"
#include "support/checks.h"
#include "support/files.h"

static struct profile *original;
static char *bytes;
static size_t size;
static struct error error;

static int set_up(void **state)
{
    (void)state;
    original = files_sample();
    original->processes[0].exit_status = -1;
    original->processes[0].signal = 9;
    original->processes[0].gauges[LEDGER_SLOTS - 1] = UINT64_MAX;
    original->processes[0].exec_program = "\xff\n\033[0m";
    original->modules[0].pid = 42;
    bytes = files_snapshot(original, &size);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    profile_free(original);
    free(bytes);
    return 0;
}

static void keeps_everything_but_the_live_pid(void **state)
{
    struct profile *loaded = files_load(bytes, size, LOAD_ALL, &error);

    (void)state;
    assert_non_null(loaded);
    assert_memory_equal(&loaded->processes[0].started_ns, &original->processes[0].started_ns,
                        3 * sizeof(uint64_t));
    assert_int_equal(loaded->processes[0].exit_status, -1);
    assert_int_equal(loaded->processes[0].signal, 9);
    assert_int_equal(loaded->processes[0].gauges[LEDGER_SLOTS - 1], UINT64_MAX);
    assert_string_equal(loaded->processes[0].exec_program, "\xff\n\033[0m");
    assert_int_equal(loaded->modules[0].pid, 0);
    assert_string_equal(loaded->modules[0].problem, "has no symbols");
    assert_string_equal(loaded->modules[1].exports[0].name, "deflateInit2_");
    assert_int_equal(loaded->locations[0].address, 0x700110);
    assert_true(loaded->locations[0].frames[0].inlined);
    assert_int_equal(loaded->locations[0].frames[1].function_offset, 0x10);
    assert_int_equal(loaded->locations[0].frames[1].signature, PROFILE_TAKES_SIZE);
    assert_null(loaded->locations[1].frames[0].function);
    assert_int_equal(loaded->locations[2].frame_count, 0);
    assert_amount(profile_figures_of(loaded, 1).at_peak, 400, 4);
    assert_amount(loaded->peak, 1000, 10);
    files_check(original);
    profile_free(loaded);
}

static void refuses_every_flipped_bit_and_cut(void **state)
{
    (void)state;
    for (size_t i = 0; i < size; i++) {
        for (int bit = 0; bit < 8; bit++) {
            ((uint8_t *)bytes)[i] ^= 1 << bit;
            assert_null(files_load(bytes, size, LOAD_ALL, &error));
            ((uint8_t *)bytes)[i] ^= 1 << bit;
        }
        assert_null(files_load(bytes, i, LOAD_ALL, &error));
        assert_contains(error.message, i == 0 ? "is empty" : "cut short");
    }
    /* open_memstream left a NUL there. */
    assert_null(files_load(bytes, size + 1, LOAD_ALL, &error));
    assert_contains(error.message, "follows its end");
}

static void names_a_newer_version(void **state)
{
    struct snapshot_header header = {SNAPSHOT_MAGIC, SNAPSHOT_VERSION + 1, 0};

    (void)state;
    assert_null(files_load(&header, sizeof header, LOAD_ALL, &error));
    assert_contains(error.message, "use a newer nmt");
}

static void reads_the_processes_without_the_rest(void **state)
{
    struct profile *loaded = files_load(bytes, size - 40, LOAD_PROCESSES, &error);

    (void)state;
    assert_non_null(loaded);
    assert_int_equal(loaded->processes[0].pid, 42);
    assert_int_equal(loaded->site_count, 0);
    profile_free(loaded);
}

/* Loads the snapshot with a section put in before the one tagged `before`, or in its place if the
 * tags are equal. */
static struct profile *load_with(uint32_t before, uint32_t tag, const char *content, size_t length)
{
    char *file;
    size_t file_size, own_size;
    FILE *stream = open_memstream(&file, &file_size);

    fwrite(bytes, sizeof(struct snapshot_header), 1, stream);
    for (uint32_t next = SNAPSHOT_PROCESSES; next <= SNAPSHOT_END; next++) {
        char *own = files_get_section(bytes, next, &own_size);

        if (next == before)
            files_put_section(stream, tag, content, length);
        if (next != before || next != tag)
            files_put_section(stream, next, own, own_size);
        free(own);
    }
    fclose(stream);
    struct profile *loaded = files_load(file, file_size, LOAD_ALL, &error);

    free(file);
    return loaded;
}

static void skips_the_sections_of_later_versions(void **state)
{
    struct profile *loaded = load_with(SNAPSHOT_PEAK, 77, "leaks", 5);

    (void)state;
    assert_non_null(loaded);
    assert_amount(loaded->total.live, 700, 7);
    profile_free(loaded);
}

#define assert_malformed(tag, content, cause)                                                      \
    (assert_null(load_with(tag, tag, content, sizeof(content) - 1)),                               \
     assert_contains(error.message, cause))

static void checks_what_lies_behind_a_right_checksum(void **state)
{
    (void)state;
    assert_malformed(SNAPSHOT_PROCESSES, "", "processes are malformed");
    assert_malformed(SNAPSHOT_MODULES, "\1no end", "modules are malformed");
    assert_malformed(SNAPSHOT_LOCATIONS, "\3\0\0\0\0", "frames are malformed"); /* no module 2 */
    assert_malformed(SNAPSHOT_LOCATIONS, "\1\0\0\0\0\1\0\0\0\0",
                     "frames are malformed"); /* twice */
    assert_malformed(SNAPSHOT_SITES, "\0\0\0\1\77\0\0\0\0\0\0", "sites are malformed");
    assert_malformed(SNAPSHOT_SITES, "\0\0\0\0\2\1\1\1\0\0", "sites are malformed"); /* live */
    assert_malformed(SNAPSHOT_PEAK, "\2\1\1\0", "peak is malformed");
    assert_malformed(SNAPSHOT_SITES, "\0\1\0\0\0\0\0\0\0\0", "sites are malformed"); /* no tag 1 */
    assert_null(load_with(SNAPSHOT_MODULES, SNAPSHOT_SITES, "", 0));
    assert_contains(error.message, "out of order");
}

#define assert_addition_malformed(tag, content, cause)                                             \
    (assert_null(load_with(SNAPSHOT_END, tag, content, sizeof(content) - 1)),                      \
     assert_contains(error.message, cause))

static void checks_the_optional_sections_too(void **state)
{
    (void)state;
    assert_addition_malformed(SNAPSHOT_TAGS, "\1a\0\0\1a\0\0", "tags are malformed"); /* twice */
    /* More is committed than reserved. */
    assert_addition_malformed(SNAPSHOT_OTHER_SITES, "\1\0\0\0\5\1\0\0\6", "outside the heap");
    /* It has no site; it has no process; two overlap. */
    assert_addition_malformed(SNAPSHOT_REGIONS, "\0\1\1\1\0\0", "regions are malformed");
    assert_addition_malformed(SNAPSHOT_REGIONS, "\1\1\1\1\10\0", "regions are malformed");
    assert_addition_malformed(SNAPSHOT_REGIONS, "\0\1\2\1\10\0\0\2\1\1\10\0",
                              "regions are malformed");
    assert_addition_malformed(SNAPSHOT_PROCESS_EXTRAS, "\1\0\0\0", "processes are malformed");
}

static void refuses_a_bomb_unopened(void **state)
{
    /* The header of a zstd frame of 2^40 bytes. */
    struct {
        struct snapshot_header header;
        struct snapshot_section section;
        uint8_t frame[20];
    } file = {{SNAPSHOT_MAGIC, SNAPSHOT_VERSION, 0},
              {SNAPSHOT_PROCESSES, sizeof file.frame, 0},
              {0x28, 0xb5, 0x2f, 0xfd, 0xc0, 0x50, 0, 0, 0, 0, 0, 1}};

    (void)state;
    file.section.checksum = snapshot_checksum(&file.section, file.frame);
    assert_null(files_load(&file, sizeof file, LOAD_ALL, &error));
    assert_contains(error.message, "limit of 1 GiB");
}

static void reports_a_full_disk(void **state)
{
    FILE *stream = fopen("/dev/full", "w");

    (void)state;
    assert_non_null(stream);
    assert_false(snapshot_write(original, stream, "out.nmt", &error));
    assert_string_equal(error.message, "cannot write out.nmt: No space left on device");
    fclose(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_everything_but_the_live_pid),
        cmocka_unit_test(refuses_every_flipped_bit_and_cut),
        cmocka_unit_test(names_a_newer_version),
        cmocka_unit_test(reads_the_processes_without_the_rest),
        cmocka_unit_test(skips_the_sections_of_later_versions),
        cmocka_unit_test(checks_what_lies_behind_a_right_checksum),
        cmocka_unit_test(checks_the_optional_sections_too),
        cmocka_unit_test(refuses_a_bomb_unopened),
        cmocka_unit_test(reports_a_full_disk),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
