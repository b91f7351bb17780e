// The tags and the arena of tags.c, as C++ would write them. Prints "done".
#include "nmt.h"

#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

namespace
{

constexpr size_t KB = 1024, BLOCKS = 5000, BLOCK = 16;

void *volatile kept;

class pool
{
  public:
    pool() : arena(nmt_arena_create("pool"))
    {
        nmt_arena_push(arena);
        chunk = new char[1024 * KB];
        nmt_tag_pop();
    }

    __attribute__((noipa)) void take_blocks()
    {
        for (size_t i = 0; i < BLOCKS; i++)
            nmt_arena_alloc(arena, chunk + i * BLOCK, BLOCK);
    }

    void give_half_back()
    {
        for (size_t i = 0; i < BLOCKS; i += 2)
            nmt_arena_free(arena, chunk + i * BLOCK);
    }

    void reset()
    {
        nmt_arena_reset(arena);
    }

  private:
    nmt_arena *arena;
    char *chunk;
};

void use_tags()
{
    nmt_scoped_tag outer("outer");

    kept = new char[100 * KB];
    try {
        nmt_scoped_tag inner("inner");
        static std::vector<char> freed_at_exit(KB);

        kept = new char[200 * KB];
        throw std::runtime_error("leaves the scope");
    } catch (const std::runtime_error &) {
        kept = new char[300 * KB];
    }

    nmt_scoped_tag starter("starter");

    std::thread([] { kept = new char[500 * KB]; }).join();
}

} // namespace

int main()
{
    pool blocks;

    use_tags();
    blocks.take_blocks();
    blocks.reset();
    blocks.take_blocks();
    blocks.give_half_back();
    std::puts("done");
}
