// An operator that is read as the program starts: for each key, a C expression over the fields of some records.
#pragma once

#include <array>
#include <map>

#include "reading.hpp"

enum class Op : uint8_t {
    number, flag_field, number_field, negation, minus, both, either, choice,
    sum, difference, equal, unequal, less, at_most, greater, at_least,
};

struct Term {
    Op op;
    // The places of its operands. A number has its value first, and a field its record and its offset.
    std::array<int, 3> parts;
};

// A condition is a chain of these, with no recursion. Each has where to go on from false and from true.
struct Branch {
    Term test;
    std::array<int, 2> next;
};

template <class Key, class... Records>
class Formulas {
    static constexpr int no = -1, yes = -2, missing = -3;
    using Arguments = std::array<const void*, sizeof...(Records)>;
    std::vector<Term> terms;
    std::vector<Branch> branches;
    // The first branch, by key.
    std::vector<int> roots;

    template <class T>
    static T field(const Term& term, const Arguments& records) {
        T value;
        std::memcpy(&value, static_cast<const char*>(records[term.parts[0]]) + term.parts[1], sizeof value);
        return value;
    }

    // No sum within a formula's length overflows 64 bits.
    int64_t value(const Term& term, const Arguments& records) const {
        const auto operand = [&](int index) __attribute__((always_inline)) {
            const Term& inner = terms[term.parts[index]];
            if (inner.op == Op::number) return int64_t{inner.parts[0]};
            return inner.op == Op::number_field ? field<int>(inner, records) : value(inner, records);
        };
        switch (term.op) {
            case Op::number: return term.parts[0];
            case Op::flag_field: return field<bool>(term, records);
            case Op::number_field: return field<int>(term, records);
            case Op::negation: return operand(0) == 0;
            case Op::minus: return -operand(0);
            case Op::both: return operand(0) != 0 && operand(1) != 0;
            case Op::either: return operand(0) != 0 || operand(1) != 0;
            case Op::choice: return operand(operand(0) != 0 ? 1 : 2);
            case Op::sum: return operand(0) + operand(1);
            case Op::difference: return operand(0) - operand(1);
            case Op::equal: return operand(0) == operand(1);
            case Op::unequal: return operand(0) != operand(1);
            case Op::less: return operand(0) < operand(1);
            case Op::at_most: return operand(0) <= operand(1);
            case Op::greater: return operand(0) > operand(1);
            case Op::at_least: return operand(0) >= operand(1);
        }
        fail("a formula is damaged");
    }

    template <class Record>
    static void add_fields(std::map<std::string, Term>& fields, int number) {
        const Record sample{};
        const auto add = [&](const char* name, const auto& member) {
            using Member = std::decay_t<decltype(member)>;
            static_assert(std::is_same_v<Member, bool> || std::is_same_v<Member, int>);
            const auto offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&sample);
            const Op op = std::is_same_v<Member, bool> ? Op::flag_field : Op::number_field;
            fields[name] = {op, {number, static_cast<int>(offset)}};
        };
        Record::fields(add, sample);
    }

    // Returns its place.
    int read_term(std::istream& in, const std::map<std::string, Term>& fields) {
        static const std::map<std::pair<std::string, int>, Op> operators = {
            {{"!", 1}, Op::negation}, {{"-", 1}, Op::minus},   {{"&&", 2}, Op::both},      {{"||", 2}, Op::either},
            {{"?:", 3}, Op::choice},  {{"+", 2}, Op::sum},     {{"-", 2}, Op::difference}, {{"==", 2}, Op::equal},
            {{"!=", 2}, Op::unequal}, {{"<", 2}, Op::less},    {{"<=", 2}, Op::at_most},   {{">", 2}, Op::greater},
            {{">=", 2}, Op::at_least},
        };
        const std::string word = read_word(in);
        Term term{Op::number, {}};
        if (word == "field") {
            term = fields.at(read_word(in));
        } else if (word == "number") {
            term.parts[0] = read_number(in);
        } else {
            const int count = read_number(in);
            if (word == "+" && count == 1) return read_term(in, fields);
            term.op = operators.at({word, count});
            for (int index = 0; index < count; ++index) term.parts[index] = read_term(in, fields);
        }
        terms.push_back(term);
        return static_cast<int>(terms.size()) - 1;
    }

    // Returns the first branch.
    int add_branches(int place, int if_false, int if_true) {
        const Term term = terms[place];
        const auto [first, second, third] = term.parts;
        switch (term.op) {
            case Op::number: return first != 0 ? if_true : if_false;
            case Op::negation: return add_branches(first, if_true, if_false);
            case Op::both: return add_branches(first, if_false, add_branches(second, if_false, if_true));
            case Op::either: return add_branches(first, add_branches(second, if_false, if_true), if_true);
            case Op::choice:
                return add_branches(first, add_branches(third, if_false, if_true), add_branches(second, if_false, if_true));
            default: branches.push_back({term, {if_false, if_true}});
        }
        return static_cast<int>(branches.size()) - 1;
    }

  public:
    bool operator()(Key key, const Records&... records) const {
        const auto number = static_cast<size_t>(key);
        if (number >= roots.size() || roots[number] == missing) fail("a formula is missing");
        const Arguments given{&records...};
        int place = roots[number];
        while (place >= 0) {
            const auto& [test, next] = branches[place];
            place = next[test.op == Op::flag_field ? field<bool>(test, given) : value(test, given) != 0];
        }
        return place == yes;
    }

    [[gnu::cold]] friend void read(std::istream& in, Formulas& formulas) {
        std::map<std::string, Term> fields;
        int number = 0;
        (add_fields<Records>(fields, number++), ...);
        for (int left = read_number(in); left > 0; --left) {
            const auto key = static_cast<size_t>(read_new<Key>(in));
            formulas.roots.resize(std::max(formulas.roots.size(), key + 1), missing);
            formulas.roots[key] = formulas.add_branches(formulas.read_term(in, fields), no, yes);
        }
    }
};
