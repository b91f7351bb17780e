// The compiler writes the constructor that copies what a lambda has captured.
#include <functional>
#include <string>
#include <vector>

__attribute__((noinline)) void subscribe(std::vector<std::function<size_t()>> &callbacks)
{
    std::string text(8000, 'x');
    auto callback = [text] { return text.size(); };

    callbacks.push_back(callback); // owner
}

int main()
{
    auto *callbacks = new std::vector<std::function<size_t()>>;

    for (int i = 0; i < 100; i++)
        subscribe(*callbacks);
}
