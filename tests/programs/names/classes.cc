// Allocates through inlined functions, some of which gcc gives no mangled name.
#include <cstdlib>

void *(*volatile allocate)(size_t) = std::malloc;
void *volatile kept;

namespace shop
{
namespace
{
struct Shelf {
    __attribute__((always_inline)) static void fill(size_t size)
    {
        kept = allocate(size); /* in fill */
    }
};
} // namespace

template <typename Item> struct Cart {
    __attribute__((always_inline)) void add(int count)
    {
        Shelf::fill(count * sizeof(Item)); /* in add */
    }
};

__attribute__((noinline)) void order(int count)
{
    Cart<char>().add(count); /* in order */
}
} // namespace shop

extern "C" void run()
{
    shop::order(12345);
}

int main()
{
    run();
}
