// Keeps 400 bytes from new, and deletes more. With an argument, it gives new's block to free.
#include <cstdlib>

int *volatile kept;

extern "C" __attribute__((noinline)) void allocate_here()
{
    for (int i = 0; i < 10; i++) {
        delete[] kept;
        kept = new int[100];
    }
}

int main(int count, char ** /*arguments*/)
{
    allocate_here();
    if (count > 1)
        free(kept); // NOLINT(*MismatchedDeallocator)
}
