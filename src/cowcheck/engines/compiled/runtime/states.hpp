// The state that is being looked at, and the next one. The generated code includes this once it has declared State.
#pragma once

// A variable that has no value yet is null.
inline thread_local State now;
inline thread_local State next;

template <class T>
const T& assigned(const T* variable, const char* where) {
    if (variable == nullptr) fail("a variable has no value yet at ", where);
    return *variable;
}

// Gives a variable its value for as long as it lasts. If that has one already, the two must be equal.
template <class T>
class Assignment {
    const T*& variable;
    const T* before;

  public:
    const bool holds;

    Assignment(const T*& place, const T& value)
        : variable(place), before(place), holds(place == nullptr || same(*place, value)) {
        variable = &value;
    }
    Assignment(const Assignment&) = delete;
    Assignment& operator=(const Assignment&) = delete;
    ~Assignment() { variable = before; }
};

template <class Code>
auto in_next_state(Code code) {
    const State before = now;
    now = next;
    const auto value = code();
    now = before;
    return value;
}
