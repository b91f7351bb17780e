// A translation unit for the compiler workload: heavy on templates.
#include <map>
#include <regex>
#include <string>
#include <vector>
int count(const std::vector<std::string> &lines)
{
    std::map<std::string, int> seen;
    std::regex word("[a-z]+");
    for (const auto &line : lines)
        seen[line] += std::regex_match(line, word);
    return static_cast<int>(seen.size());
}
