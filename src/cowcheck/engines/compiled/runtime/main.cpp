// A compiled specification. Its one argument is a file with a line for each input and setting.
#include <fstream>
#include <sstream>
#include <utility>

#include "formulas.hpp"

// These include the generated model.hpp, which needs all of the above.
#include "search.hpp"
#include "wandering.hpp"

static void read_inputs(const char* path) {
    std::map<std::string, std::string> lines;
    std::ifstream file(path);
    for (std::string name; file >> name;) std::getline(file, lines[name]);
    const auto read_input = [&](const char* name, auto& input) {
        if (lines.count(name) == 0) fail("the input lacks ", name);
        std::istringstream in(lines[name]);
        read(in, input);
    };
    strings = literals;
    inputs(read_input);
    settings.each(read_input);
}

int main(int count, char** arguments) try {
    require(count == 2);
    Workplace workplace;
    workplace.enter();
    read_inputs(arguments[1]);
    work_out_constants();
    if (settings.random_runs > 0) Wandering().run();
    else Search().run();
    return 0;
} catch (const std::bad_alloc&) {
    fail("the search ran out of memory");
} catch (const std::exception&) {
    fail("the search could not read its input, or start its threads");
}
