// A set of 64-bit fingerprints. Any number of threads may look into it while none adds to it.
#pragma once

#include <vector>

#include "values.hpp"

class Fingerprints {
    // 0 marks a free place, so it counts as 1.
    std::vector<Hash> places = std::vector<Hash>(256);
    size_t count = 0;

    size_t place_of(Hash print) const {
        size_t place = print & (places.size() - 1);
        while (places[place] != 0 && places[place] != print) place = (place + 1) & (places.size() - 1);
        return place;
    }

    void grow() {
        std::vector<Hash> old(2 * places.size());
        old.swap(places);
        for (const Hash print : old)
            if (print != 0) places[place_of(print)] = print;
    }

  public:
    bool has(Hash print) const { return places[place_of(std::max<Hash>(print, 1))] != 0; }

    // Whether it is new.
    bool insert(Hash print) {
        print = std::max<Hash>(print, 1);
        Hash& place = places[place_of(print)];
        if (place != 0) return false;
        place = print;
        if (4 * ++count > 3 * places.size()) grow();
        return true;
    }

    void clear() {
        std::fill(places.begin(), places.end(), 0);
        count = 0;
    }

    size_t bytes() const { return places.size() * sizeof(Hash); }
};
