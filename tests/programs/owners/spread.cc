// One line allocates at many places in the standard library, and for two kinds of key.
#include <map>
#include <memory>
#include <string>
#include <vector>

// NOLINTBEGIN(misc-non-private-member-variables-in-classes)
namespace shop
{
struct Row {
    std::string name;
    std::vector<int> values;
    bool operator<(const Row &other) const
    {
        return name < other.name;
    }
};

template <class Key> struct History {
    std::map<Key, std::shared_ptr<Row>> rows;

    __attribute__((noinline)) void record(Key id, const Row &row)
    {
        rows[id] = std::make_shared<Row>(row); // owner
    }
};
} // namespace shop
// NOLINTEND(misc-non-private-member-variables-in-classes)

int main()
{
    auto &by_int = *new shop::History<int>;
    auto &by_long = *new shop::History<long>;
    shop::Row row{std::string(100, 'x'), std::vector<int>(100)};

    for (int i = 0; i < 100; i++) {
        by_int.record(i, row);
        by_long.record(i, row);
    }
}
