// States in as few bits as is cheap, for the queue. Small numbers and repeated entries take the least.
#pragma once

#include <vector>

#include "values.hpp"

using Words = std::vector<uint32_t>;

// Both sides move a whole word at a time, so each state ends with the rest of one.
class Packer {
    Words& out;
    uint32_t pending = 0;
    unsigned filled = 0;

    // Up to 32.
    [[gnu::always_inline]] void bits(uint64_t value, unsigned count) {
        const uint64_t all = pending | value << filled;
        pending = static_cast<uint32_t>(all);
        filled += count;
        if (filled < 32) return;
        out.push_back(pending);
        pending = static_cast<uint32_t>(all >> 32U);
        filled -= 32;
    }

    // As many zeroes as the number has further digits, a one, and those digits.
    [[gnu::always_inline]] void number(uint32_t value) {
        const uint64_t coded = uint64_t{value} + 1;
        const unsigned digits = 63 - __builtin_clzll(coded);
        const uint64_t marked = (coded << 1U | 1U) & ~(uint64_t{2} << digits);
        if (digits < 16) return bits(marked << digits, 2 * digits + 1);
        bits(0, digits);
        bits(1, 1);
        bits(marked >> 1U, digits);
    }

  public:
    explicit Packer(Words& words) : out(words) {}

    void finish() {
        if (filled > 0) out.push_back(pending);
    }

    template <class T>
    [[gnu::always_inline]] void put(const T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            bits(value, 1);
        } else if constexpr (is_scalar<T>) {
            number(static_cast<uint32_t>(value));
        } else if constexpr (is_set<T>) {
            put(value.size());
            for (const auto& member : value) put(member);
        } else if constexpr (is_array<T>) {
            put(value.first);
            put(value.count);
            for (int index = 0; index < value.count; ++index) {
                const bool repeats = index > 0 && same(value.values[index], value.values[index - 1]);
                put(repeats);
                if (!repeats) put(value.values[index]);
            }
        } else {
            T::fields([&](const char*, const auto& field) __attribute__((always_inline)) { put(field); }, value);
        }
    }
};

class Unpacker {
    const uint32_t* in;
    uint64_t pending = 0;
    unsigned filled = 0;

    // Up to 32.
    [[gnu::always_inline]] uint64_t bits(unsigned count) {
        if (filled < count) {
            pending |= uint64_t{*in++} << filled;
            filled += 32;
        }
        const uint64_t value = pending & ((uint64_t{1} << count) - 1);
        pending >>= count;
        filled -= count;
        return value;
    }

    [[gnu::always_inline]] uint32_t number() {
        // At most 32 zeroes come before the one.
        while (pending == 0) {
            pending = uint64_t{*in++} << filled;
            filled += 32;
        }
        const unsigned digits = __builtin_ctzll(pending);
        pending >>= digits + 1;
        filled -= digits + 1;
        return static_cast<uint32_t>((uint64_t{1} << digits) + bits(digits) - 1);
    }

  public:
    explicit Unpacker(const uint32_t* words) : in(words) {}

    void finish() { pending = filled = 0; }

    template <class T>
    T take() {
        T value{};
        if constexpr (std::is_same_v<T, bool>) {
            value = bits(1) != 0;
        } else if constexpr (is_scalar<T>) {
            value = static_cast<T>(number());
        } else if constexpr (is_set<T>) {
            const int count = take<int>();
            value = T{T::with_room(count)};
            for (int index = 0; index < count; ++index) value.append(take<typename T::Member>());
        } else if constexpr (is_array<T>) {
            using Item = std::remove_pointer_t<decltype(value.values)>;
            value.first = take<int>();
            value.count = take<int>();
            value.values = allocate<Item>(value.count);
            for (int index = 0; index < value.count; ++index)
                value.values[index] = take<bool>() && index > 0 ? value.values[index - 1] : take<Item>();
        } else {
            T::fields([&](const char*, auto& field) { field = take<std::decay_t<decltype(field)>>(); }, value);
        }
        return value;
    }
};
