// The operators on sets.
#pragma once

#include "values.hpp"

template <class Set, class Test>
inline Set those(const Set members, Test test) {
    Set kept = Set::with_room(members.size());
    for (const auto& member : members)
        if (test(member)) kept.append(member);
    return kept;
}

// With no branch to mispredict.
template <class Test>
inline Bits those(const Bits members, Test test) {
    Bits kept{};
    for (const int member : members) kept.word |= static_cast<uint64_t>(test(member)) << member;
    return kept;
}

// CHOOSE takes the least integer, as TLC does. Of other members it takes one that does not depend on their order.
template <class Set, class Test>
inline typename Set::Member chosen(const Set members, Test test, const char* where) {
    if constexpr (std::is_same_v<Set, Ints>) {
        for (const int member : members)
            if (test(member)) return member;
    } else {
        const typename Set::Member* best = nullptr;
        for (const auto& member : members)
            if (test(member) && (best == nullptr || hash(member) < hash(*best))) best = &member;
        if (best != nullptr) return *best;
    }
    fail("there is nothing to choose at ", where);
}

template <class Set>
Set united(const Set first, const Set second) {
    if (first.size() == 0 || second.size() == 0) return first.size() == 0 ? second : first;
    Set both = Set::with_room(first.size() + second.size());
    for (const auto& member : first) both.append(member);
    for (const auto& member : second) both.insert(member);
    return both;
}

template <class Set>
Set common(const Set first, const Set second) {
    return those(first, [&](const auto& member) { return second.has(member); });
}

template <class Set>
Set without(const Set first, const Set second) {
    return those(first, [&](const auto& member) { return !second.has(member); });
}

inline Bits united(Bits first, Bits second) { return {first.word | second.word}; }
inline Bits common(Bits first, Bits second) { return {first.word & second.word}; }
inline Bits without(Bits first, Bits second) { return {first.word & ~second.word}; }

template <class Set>
bool is_within(const Set first, const Set second) {
    return without(first, second).size() == 0;
}

template <class Set>
Set all_united(const List<Set> sets) {
    Set all{};
    for (const Set& each : sets) all = united(all, each);
    return all;
}

inline List<bool> booleans() {
    static bool both[] = {false, true};
    return {both, 2};
}

inline Ints interval(int first, int last) {
    Ints numbers = Ints::with_room(std::max(0, last - first + 1));
    for (int number = first; number <= last; ++number) numbers.insert(number);
    return numbers;
}

inline List<Ints> subsets(const Ints members) {
    if (members.size() > 20) fail("a set has too many subsets");
    auto all = List<Ints>::with_room(1 << members.size());
    all.append({});
    for (const int member : members)
        for (const Ints& smaller : List<Ints>(all)) all.append(united(smaller, interval(member, member)));
    return all;
}

inline List<Map<int, int>> functions(const Ints keys, const Ints values) {
    auto all = List<Map<int, int>>::with_room(1);
    all.append({});
    for (const int key : keys) {
        if (all.size() > 1 << 20) fail("a set has too many functions");
        auto longer = List<Map<int, int>>::with_room(all.size() * values.size());
        for (const auto& shorter : all)
            for (const int value : values) {
                Map<int, int> one{Map<int, int>::with_room(shorter.size() + 1)};
                for (const auto& entry : shorter) one.append(entry);
                one.append({key, value});
                longer.append(one);
            }
        all = longer;
    }
    return all;
}

template <class Set, class T>
Set domain(const Array<T> function) {
    return interval(function.first, function.first + function.count - 1);
}

template <class Set, class Key, class T>
Set domain(const Map<Key, T> function) {
    Set keys = Set::with_room(function.size());
    for (const auto& entry : function) keys.insert(entry.key);
    return keys;
}
