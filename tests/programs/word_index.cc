// Ordinary C++: containers, strings, streams and an exception. The index is never deleted.
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

struct alignas(128) Postings {
    std::vector<int> lines;
};

int main()
{
    auto *index = new std::map<std::string, std::shared_ptr<Postings>>;
    for (int line = 0; line < 3000; line++) {
        std::ostringstream word;
        word << "a word too long to be kept inline " << line * 7919 % 503;
        auto &postings = (*index)[word.str()];
        if (!postings)
            postings = std::make_shared<Postings>();
        postings->lines.push_back(line);
        if (line % 7 == 0)
            index->erase(index->begin());
    }
    try {
        std::cout << index->at("missing")->lines.size() << '\n';
    } catch (const std::out_of_range &error) {
        std::cout << error.what() << '\n';
    }
    return 0;
}
