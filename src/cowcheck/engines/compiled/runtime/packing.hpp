// States in as few bits as is cheap, for the queue. Small numbers and repeated entries take the least.
#pragma once

#include <vector>

#include "values.hpp"

using Bytes = std::vector<uint8_t>;

class Packer {
    Bytes& out;
    uint64_t pending = 0;
    unsigned filled = 0;

    void drain() {
        for (; filled >= 8; filled -= 8, pending >>= 8U) out.push_back(static_cast<uint8_t>(pending));
    }

    // Up to 33.
    [[gnu::always_inline]] void bits(uint64_t value, unsigned count) {
        if (filled + count >= 64) drain();
        pending |= value << filled;
        filled += count;
    }

    // As many zeroes as the number has further digits, a one, and those digits.
    void number(uint32_t value) {
        const uint64_t coded = uint64_t{value} + 1;
        const unsigned digits = 63 - __builtin_clzll(coded);
        bits(uint64_t{1} << digits, digits + 1);
        bits(coded - (uint64_t{1} << digits), digits);
    }

  public:
    explicit Packer(Bytes& bytes) : out(bytes) {}

    // Up to the end of a byte.
    void finish() {
        filled += (8 - filled % 8) % 8;
        drain();
    }

    template <class T>
    void put(const T& value) {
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
            T::fields([&](const char*, const auto& field) { put(field); }, value);
        }
    }
};

class Unpacker {
    const uint8_t* in;
    uint64_t pending = 0;
    unsigned filled = 0;

    [[gnu::always_inline]] uint64_t bits(unsigned count) {
        for (; filled < count; filled += 8) pending |= uint64_t{*in++} << filled;
        const uint64_t value = pending & ((uint64_t{1} << count) - 1);
        pending >>= count;
        filled -= count;
        return value;
    }

    uint32_t number() {
        unsigned digits = 0;
        while (bits(1) == 0) ++digits;
        return static_cast<uint32_t>((uint64_t{1} << digits) + bits(digits) - 1);
    }

  public:
    explicit Unpacker(const uint8_t* bytes) : in(bytes) {}

    // Up to the end of a byte.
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
