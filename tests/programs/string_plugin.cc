// Has the C++ runtime call operator new many times, and returns how many.
#include <string>

extern "C" int work()
{
    int count = 0;

    for (int i = 0; i < 1000; i++) {
        std::string text;

        text.reserve(100);
        count += text.capacity() >= 100;
    }
    return count;
}
