// Keeps 100 empty arrays of a class with a destructor or, with an argument, loses them.
#include "leaks.h"

#ifndef ALIGNMENT
#define ALIGNMENT 8
#endif

struct alignas(ALIGNMENT) Item {
    ~Item()
    {
        __asm__ volatile("");
    }
};

Item *volatile kept[100];
volatile int none;

int main(int argc, char ** /*argv*/)
{
    for (auto &array : kept)
        array = new Item[none];
    if (argc > 1) {
        for (auto &array : kept)
            array = nullptr;
    }
    await_scan();
}
