// Values as run.py writes them: a count and then the members, which for records and functions are pairs.
#pragma once

#include <iomanip>
#include <istream>
#include <limits>

#include "printing.hpp"

inline void require(bool is_met) {
    if (!is_met) fail("the input does not fit the program");
}

inline std::string read_word(std::istream& in) {
    std::string word;
    require(static_cast<bool>(in >> std::quoted(word)));
    return word;
}

inline int read_number(std::istream& in) {
    int number = 0;
    require(static_cast<bool>(in >> number));
    return number;
}

inline Str number_of(const std::string& text) {
    const auto number = std::find(strings.begin(), strings.end(), text) - strings.begin();
    if (static_cast<size_t>(number) == strings.size()) strings.push_back(text);
    require(number <= std::numeric_limits<uint16_t>::max());
    return static_cast<Str>(number);
}

template <class T>
void read(std::istream& in, T& value);

template <class T>
T read_new(std::istream& in) {
    T value{};
    read(in, value);
    return value;
}

template <class T>
void read_array(std::istream& in, Array<T>& array) {
    const int count = read_number(in);
    array = {allocate<T>(count), 1, count};
    for (int index = 0; index < count; ++index) {
        const int key = read_number(in);
        if (index == 0) array.first = key;
        require(key == array.first + index);
        array.values[index] = read_new<T>(in);
    }
}

template <class T>
void read_record(std::istream& in, T& record) {
    int left = read_number(in);
    const auto read_field = [&](const char* name, auto& field) {
        require(left-- > 0 && read_word(in) == name);
        read(in, field);
    };
    T::fields(read_field, record);
    require(left == 0);
}

template <class T>
[[gnu::cold]] void read(std::istream& in, T& value) {
    if constexpr (std::is_pointer_v<T>) {
        using Target = std::remove_const_t<std::remove_pointer_t<T>>;
        value = &(*allocate<Target>(1) = read_new<Target>(in));
    } else if constexpr (std::is_same_v<T, Str>) {
        value = number_of(read_word(in));
    } else if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(read_number(in));
    } else if constexpr (is_set<T>) {
        const int count = read_number(in);
        value = T{T::with_room(count)};
        for (int index = 0; index < count; ++index) {
            typename T::Member member{};
            if constexpr (is_map<T>) T::Member::fields([&](const char*, auto& side) { read(in, side); }, member);
            else read(in, member);
            value.insert(member);
        }
    } else if constexpr (is_array<T>) {
        read_array(in, value);
    } else {
        read_record(in, value);
    }
}
