// Values as lines of JSON, which run.py reads.
#pragma once

#include <vector>

#include "fingerprints.hpp"
#include "sets.hpp"

// The text of each Str. They are all names, which need no escapes.
inline std::vector<std::string> strings;

template <class T>
void show(std::string& out, const T& value);

template <class Items>
void show_list(std::string& out, const Items& items) {
    out += '[';
    for (const auto& item : items) {
        if (out.back() != '[') out += ',';
        show(out, item);
    }
    out += ']';
}

template <class T>
void show_fields(std::string& out, const T& record, bool is_tuple) {
    char before = is_tuple ? '[' : '{';
    const auto show_field = [&](const char* name, const auto& field) {
        out += before;
        before = ',';
        if (!is_tuple) out.append("\"").append(name).append("\":");
        show(out, field);
    };
    T::fields(show_field, record);
    out += is_tuple ? ']' : '}';
}

// As in TLC, a function on 1..n is a sequence.
template <class T>
void show_array(std::string& out, const Array<T>& array) {
    if (array.first == 1) return show_list(out, array);
    const Ints keys = interval(array.first, array.first + array.count - 1);
    show(out, Map<int, T>::tabulated(keys, [&](int key) { return array.values[key - array.first]; }));
}

template <class T>
[[gnu::cold]] void show(std::string& out, const T& value) {
    if constexpr (std::is_pointer_v<T>) {
        show(out, *value);
    } else if constexpr (std::is_same_v<T, bool>) {
        out += value ? "true" : "false";
    } else if constexpr (std::is_same_v<T, Str>) {
        out.append("\"").append(strings[static_cast<size_t>(value)]).append("\"");
    } else if constexpr (std::is_integral_v<T>) {
        out += std::to_string(value);
    } else if constexpr (std::is_same_v<T, Empty>) {
        show(out, Ints{});
    } else if constexpr (is_set<T>) {
        out += is_map<T> ? R"({"#map":)" : R"({"#set":)";
        show_list(out, value);
        out += '}';
    } else if constexpr (is_array<T>) {
        show_array(out, value);
    } else {
        show_fields(out, value, T::tuple);
    }
}

inline void tell_text(const char* kind, const std::string& text) {
    print_line(std::string("{\"") + kind + "\":" + text + "}\n");
}

template <class T>
[[gnu::cold]] bool tell(const char* kind, const T& value) {
    std::string text;
    show(text, value);
    tell_text(kind, text);
    return true;
}

// What this thread's worker has printed, for IsNew in MC.tla.
inline thread_local Fingerprints* told;

template <class T>
bool is_new(int kind, const T& item) {
    return told->insert(scrambled(chained(kind, hash(item))));
}
