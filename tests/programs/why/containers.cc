// containers SCENE [MILLISECONDS]
// As scenes.c, for C++. Its containers are destroyed when it ends.
#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <unistd.h>
#include <unordered_map>
#include <vector>

struct Row {
    std::string name, note;
    std::vector<std::string> tags;
    std::map<int, std::string> fields;
};

class Server
{
    std::unordered_map<std::string, Row> history;
    std::vector<long> samples;
    std::vector<std::string> window;

  public:
    __attribute__((noipa)) void handle(const std::string &scene, long tick)
    {
        std::string id = "a-request-with-a-long-id-" + std::to_string(tick);
        Row row{id, std::string(200, 'x'), {id, id, id}, {{1, id}, {2, id}, {3, id}}};

        // A decoy that allocates more at one site than the history does at any.
        window.push_back(std::string(3000, 'y'));
        if (window.size() == 15)
            window.clear();
        if (scene == "history")
            history[id] = row; // history
        for (int i = 0; i < 10000 && scene == "doubles"; i++)
            samples.push_back(tick); // doubles
    }
};

int main(int argc, char **argv)
{
    using namespace std::chrono;
    Server server;

    if (argc < 2)
        return 2;

    std::vector<std::string> cache(256, std::string(64 << 10, 'c'));

    dprintf(STDOUT_FILENO, "%d\n", getpid());

    auto start = steady_clock::now();

    for (long tick = 0;
         tick < (argc > 2 && std::stol(argv[2]) > 0 ? std::stol(argv[2]) / 10 : 6000); tick++) {
        std::this_thread::sleep_until(start + milliseconds(10 * tick));
        server.handle(argv[1], tick);
    }
}
