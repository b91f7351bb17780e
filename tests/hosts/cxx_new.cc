// expect: leak_here 4561 4
// Uses plain, array, nothrow, aligned and sized operator new and delete. Before that,
// a new-handler throws a subclass of bad_alloc out through operator new.
#include "host.h"

#include <new>
#include <stdint.h>

struct Plain {
    char bytes[1025];
};

struct alignas(256) Aligned {
    char bytes[1280];
};

struct OutOfBudget : std::bad_alloc {
};

static volatile size_t huge = SIZE_MAX / 4;
static int handler_calls;

extern "C" __attribute__((noinline)) void leak_here(bool keep)
{
    Plain *volatile plain = new Plain;
    char *volatile array = new char[1126];
    char *volatile quiet = new (std::nothrow) char[1130];
    Aligned *volatile aligned = new Aligned;
    CHECK(quiet != nullptr && reinterpret_cast<uintptr_t>(aligned) % 256 == 0);
    if (!keep) {
        delete plain;
        delete[] array;
        delete[] quiet;
        delete aligned;
    }
}

static void give_up_on_second_call()
{
    if (++handler_calls == 2)
        throw OutOfBudget();
}

template <class Exception> static bool huge_new_throws()
{
    try {
        void *volatile block = operator new(huge);
        operator delete(block);
    } catch (const Exception &) {
        return true;
    }
    return false;
}

int main()
{
    CHECK(huge_new_throws<std::bad_alloc>());
    void *volatile nothing = operator new(huge, std::nothrow);
    CHECK(nothing == nullptr);
    std::set_new_handler(give_up_on_second_call);
    CHECK(huge_new_throws<OutOfBudget>() && handler_calls == 2);
    std::set_new_handler(nullptr);

    leak_here(false);
    leak_here(true);
    return 0;
}
