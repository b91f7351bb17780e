/* Builds the programs of tests/programs/names as libraries, calls them to learn a real return
 * address, and names it. Runs from the repository's root. */
#include "symbols/symbols.h"

#include "symbols/elf_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static char root[PATH_MAX], folder[64], path[PATH_MAX];
static struct profile_module source;
static struct symbols *symbols;
static struct profile_frame frames[PROFILE_MAX_FRAMES];
static void *return_address;
static uint64_t offset;

__attribute__((format(printf, 1, 2))) static void shell(const char *format, ...)
{
    char command[2 * PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    if (system(command) != 0) /* NOLINT(cert-env33-c): the commands are this file's own */
        fail_msg("%s", command);
}

static int enter_folder(void **state)
{
    (void)state;
    strcpy(folder, "/tmp/nmt-symbols-XXXXXX");
    if (getcwd(root, sizeof root) == NULL || mkdtemp(folder) == NULL || chdir(folder) != 0)
        return -1;
    shell("cp '%s'/tests/programs/names/* .", root);
    return 0;
}

static int leave_folder(void **state)
{
    (void)state;
    symbols_close(symbols);
    symbols = NULL;
    shell("rm -r %s", folder);
    return chdir(root);
}

/* Notes what the tracker would about a module. */
static void describe(const char *module)
{
    struct elf_file file;
    const void *found;

    assert_non_null(realpath(module, path));
    assert_int_equal(elf_file_open(&file, path), 0);
    source = (struct profile_module){.path = path};

    ssize_t size = dwelf_elf_gnu_build_id(file.elf, &found);

    if (size > 0) {
        source.build_id_size = size;
        memcpy(source.build_id, found, size);
    } else {
        source.file_size = file.size;
        source.file_mtime_ns = file.mtime_ns;
    }
    elf_file_close(&file);
}

static void *note_caller(size_t size)
{
    (void)size;
    return_address = __builtin_return_address(0);
    return NULL;
}

static Dl_info locate(const void *address)
{
    Dl_info place;

    assert_true(dladdr(address, &place));
    offset = (uintptr_t)address - (uintptr_t)place.dli_fbase;
    return place;
}

/* Makes lib.so, and sets `source` and `offset` to its call of `allocate`. */
static void build(const char *command)
{
    shell("%s -O2 -fPIC -shared -o lib.so", command);
    describe("lib.so");

    void *library = dlopen(path, RTLD_NOW);

    assert_non_null(library);
    *(void *(**)(size_t))dlsym(library, "allocate") = note_caller;
    ((void (*)(void))dlsym(library, "run"))();
    locate(return_address);
    dlclose(library);
}

static size_t resolve(void)
{
    symbols_close(symbols);
    symbols = symbols_open(&source);
    return symbols_resolve(symbols, offset, false, frames);
}

static void expect_frame(size_t index, const char *function, const char *file, const char *mark)
{
    assert_non_null(frames[index].function);
    assert_string_equal(frames[index].function, function);
    assert_non_null(frames[index].file);
    assert_string_equal(frames[index].file, file);
    shell("sed -n %up %s | grep -q '/. in %s '", frames[index].line, file, mark);
}

static void expect_calls(void)
{
    assert_int_equal(resolve(), 3);
    expect_frame(0, "make_buffer", "calls.c", "make_buffer");
    expect_frame(1, "make_stream", "calls.c", "make_stream");
    expect_frame(2, "open_stream", "calls.c", "open_stream");
    assert_true(frames[0].inlined && frames[1].inlined && !frames[2].inlined);
    assert_true(!frames[0].has_function_offset && frames[2].has_function_offset);
    assert_null(symbols_problem(symbols));
}

static void expect_only_function(const char *function)
{
    assert_int_equal(resolve(), 1);
    assert_non_null(frames[0].function);
    assert_string_equal(frames[0].function, function);
    assert_null(frames[0].file);
    assert_null(symbols_problem(symbols));
}

static void expect_problem(const char *words)
{
    assert_int_equal(resolve(), 1);
    assert_null(frames[0].function);
    assert_null(frames[0].file);
    assert_non_null(symbols_problem(symbols));
    assert_non_null(strstr(symbols_problem(symbols), words));
}

static void c_is_named_however_it_was_built(void **state)
{
    static const char *const commands[] = {
        "gcc -g calls.c",
        "gcc -gdwarf-4 -gz calls.c",
        "gcc -g -flto calls.c",
        "gcc -g -gsplit-dwarf calls.c",
        "gcc -gdwarf-4 -gsplit-dwarf calls.c",
        "gcc -g -Wl,--build-id=none calls.c",
        "clang -g calls.c",
        "clang -g -gsplit-dwarf -O2 -fPIC -c calls.c && clang calls.o",
    };

    (void)state;
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        build(commands[i]);
        expect_calls();
    }
    shell("objcopy --compress-debug-sections=zstd lib.so");
    expect_calls();
    shell("objcopy --decompress-debug-sections --strip-all --keep-section='.debug*' lib.so");
    expect_calls();
}

static void expect_classes(const char *fill)
{
    assert_int_equal(resolve(), 3);
    expect_frame(0, fill, "classes.cc", "fill");
    expect_frame(1, "shop::Cart<char>::add(int)", "classes.cc", "add");
    expect_frame(2, "shop::order(int)", "classes.cc", "order");
}

static void inlined_cxx_is_qualified(void **state)
{
    (void)state;
    build("g++ -g classes.cc");
    expect_classes("shop::(anonymous namespace)::Shelf::fill");
    build("g++ -g -flto classes.cc");
    expect_classes("shop::(anonymous namespace)::Shelf::fill");
    build("clang++ -g classes.cc");
    expect_classes("shop::(anonymous namespace)::Shelf::fill(unsigned long)");
}

static void the_function_offset_counts_from_the_symbol(void **state)
{
    (void)state;
    build("clang calls.c");
    expect_only_function("open_stream");
    shell("nm lib.so | grep -q '^0*%lx t open_stream$'", offset - frames[0].function_offset);

    offset -= frames[0].function_offset;
    assert_int_equal(symbols_resolve(symbols, offset, true, frames), 1);
    assert_string_equal(frames[0].function, "open_stream");
    /* As a return address, it follows a call in whatever lies before. */
    resolve();
    assert_true(frames[0].function == NULL || strcmp(frames[0].function, "open_stream") != 0);
}

static void discarded_code_lends_no_name_or_line(void **state)
{
    (void)state;
    build("gcc -g -ffunction-sections -Wl,--gc-sections discarded.c");
    expect_only_function("run");
}

static void a_debug_link_is_followed_and_verified(void **state)
{
    static const char *const commands[] = {"gcc -g calls.c", "gcc -g -Wl,--build-id=none calls.c"};

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        build(commands[i]);
        shell("objcopy --only-keep-debug lib.so lib.debug && strip lib.so && "
              "objcopy --add-gnu-debuglink=lib.debug lib.so");
        describe("lib.so");
        expect_calls();
        shell("mkdir -p .debug && mv lib.debug .debug && mkfifo lib.debug");
        expect_calls();
        shell("rm lib.debug && %s -O1 -fPIC -shared -o .debug/lib.debug", commands[i]);
        expect_problem("install its debug package");
    }
}

static void a_dwz_file_is_followed_and_verified(void **state)
{
    (void)state;
    build("g++ -g classes.cc");
    shell("cp lib.so twin.so && dwz -m shared.debug -r lib.so twin.so");
    expect_classes("shop::(anonymous namespace)::Shelf::fill");
    shell("rm shared.debug && mkfifo shared.debug");
    assert_int_equal(resolve(), 3);
    assert_null(frames[1].function);
    assert_string_equal(frames[2].function, "shop::order(int)");
    assert_non_null(strstr(symbols_problem(symbols), "incomplete"));
}

static void a_fifo_for_split_dwarf_is_not_waited_on(void **state)
{
    (void)state;
    build("gcc -g -gsplit-dwarf -O2 -fPIC -c calls.c && gcc calls.o");
    shell("rm calls.dwo && mkfifo calls.dwo");
    assert_int_equal(resolve(), 1);
    assert_string_equal(frames[0].function, "open_stream");
}

static void another_file_at_the_path_is_never_used(void **state)
{
    (void)state;
    build("gcc -g -Wl,--build-id=none calls.c");
    shell("touch -d yesterday lib.so");
    expect_problem("size or time");
    build("gcc -g calls.c");
    shell("gcc -g -O1 -fPIC -shared -o lib.so calls.c");
    expect_problem("build id differs");
    shell("rm lib.so");
    expect_problem("no longer exists");
    shell("mkfifo lib.so");
    expect_problem("not an ELF file");
}

static void exports_name_a_module_without_a_file(void **state)
{
    static struct profile_export exports[] = {
        {0x200, 0x10, "_ZN4shop5orderEi"}, {0x100, 0x10, "__vdso_time"}, {0x100, 0x10, "time"}};

    (void)state;
    source =
        (struct profile_module){.path = "linux-vdso.so.1", .exports = exports, .export_count = 3};
    offset = 0x110;
    expect_only_function("time");
    offset = 0x201;
    expect_only_function("shop::order(int)");
    offset = 0x111;
    expect_problem("has no file");
}

static void libc_has_public_names_and_lines_by_build_id(void **state)
{
    static const char *const names[] = {"strdup", "free", "fopen", "getdelim"};
    void *libc = dlopen("libc.so.6", RTLD_NOW);

    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        describe(locate((char *)dlsym(libc, names[i]) + 1).dli_fname);
        if (i % 2 == 1)
            source.path = "/gone/libc.so.6";

        size_t count = resolve();

        assert_string_equal(frames[count - 1].function, names[i]);
        assert_non_null(frames[count - 1].file);
    }
    dlclose(libc);
}

static void a_live_process_still_has_its_executable(void **state)
{
    (void)state;
    describe("/proc/self/exe");
    locate((char *)note_caller + 1);
    source.path = "/gone/program";
    expect_problem("no longer exists");
    source.pid = getpid();
    assert_int_equal(resolve(), 1);
    assert_string_equal(frames[0].function, "note_caller");
    source.build_id[0] ^= 1;
    expect_problem("no longer exists");
}

static void a_live_process_still_has_a_deleted_library(void **state)
{
    (void)state;
    /* NOLINTNEXTLINE(cert-env33-c) */
    if (system("set -- /proc/$$/map_files/*; test -f $1") != 0)
        skip(); /* needs CAP_CHECKPOINT_RESTORE */
    build("gcc -g calls.c");

    void *library = dlopen(path, RTLD_NOW);
    Dl_info place;

    assert_true(dladdr(dlsym(library, "run"), &place));
    shell("rm lib.so");
    source.pid = getpid();
    source.start = (uintptr_t)place.dli_fbase;
    source.end = source.start + offset;
    expect_calls();
    dlclose(library);
}

static void expect_well_formed_frames(void)
{
    size_t count = resolve();

    assert_in_range(count, 1, PROFILE_MAX_FRAMES);
    assert_false(frames[count - 1].inlined);
    assert_true(frames[count - 1].function != NULL || symbols_problem(symbols) != NULL);
}

static void damage_does_not_crash(void **state)
{
    static unsigned char bytes[1 << 16];
    unsigned seed = 1;

    (void)state;
    build("g++ -g -Wl,-z,noseparate-code classes.cc");

    int file = open(path, O_RDWR);
    ssize_t size = read(file, bytes, sizeof bytes);

    assert_in_range(size, 1, sizeof bytes - 1);
    for (int round = 0; round < 3000; round++) {
        for (int i = 0; i < 8; i++)
            assert_int_equal(pwrite(file, &seed, 1, rand_r(&seed) % size), 1);
        expect_well_formed_frames();
        assert_int_equal(pwrite(file, bytes, size, 0), size);
    }

    /* What has been read does not depend on the file any more. */
    resolve();
    assert_int_equal(ftruncate(file, 0), 0);
    assert_int_equal(symbols_resolve(symbols, offset, false, frames), 3);
    for (ssize_t length = 0; length < size; length += 61) {
        assert_int_equal(pwrite(file, bytes, length, 0), length);
        expect_well_formed_frames();
    }
    close(file);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(c_is_named_however_it_was_built),
        TEST(inlined_cxx_is_qualified),
        TEST(the_function_offset_counts_from_the_symbol),
        TEST(discarded_code_lends_no_name_or_line),
        TEST(a_debug_link_is_followed_and_verified),
        TEST(a_dwz_file_is_followed_and_verified),
        TEST(a_fifo_for_split_dwarf_is_not_waited_on),
        TEST(another_file_at_the_path_is_never_used),
        TEST(exports_name_a_module_without_a_file),
        TEST(libc_has_public_names_and_lines_by_build_id),
        TEST(a_live_process_still_has_its_executable),
        TEST(a_live_process_still_has_a_deleted_library),
        TEST(damage_does_not_crash),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
