#include <map>
#include <vector>

__attribute__((noinline)) static void fill(std::vector<long> &list, std::map<int, int> &index)
{
    for (long i = 0; i < 1000; i++) {
        list.push_back(i);
        index.insert(std::map<int, int>::value_type(i, 0));
    }
}

static std::vector<long> *volatile list;
static std::map<int, int> *volatile index;

int main()
{
    list = new std::vector<long>;
    index = new std::map<int, int>;
    fill(*list, *index);
}
