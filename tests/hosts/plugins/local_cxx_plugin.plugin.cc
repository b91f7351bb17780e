#include "hosts/host.h"

#include <new>
#include <stdint.h>
#include <string>

static volatile size_t huge = SIZE_MAX / 4;
static int handler_calls;

extern "C" void leak_here()
{
    char *volatile block = new char[1043];
    CHECK(block != nullptr);
}

static void give_up()
{
    handler_calls++;
    std::set_new_handler(nullptr);
}

extern "C" void run_out_of_memory()
{
    handler_calls = 0;
    void *volatile nothing = operator new(huge, std::nothrow);
    CHECK(nothing == nullptr);
    std::set_new_handler(give_up);
    try {
        void *volatile block = operator new(huge);
        operator delete(block);
        _exit(1);
    } catch (const std::bad_alloc &error) {
        CHECK(handler_calls == 1 && std::string(100, ' ').append(error.what()).size() > 100);
    }
}
