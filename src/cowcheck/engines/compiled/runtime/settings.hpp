// How to search. Settings in run.py says what each means.
#pragma once

#include "model.hpp"

struct Settings {
    int workers;
    int most_findings;
    int steps_after_finding;
    int most_steps;
    bool tells_repeats;
    int random_runs;
    int sampling;
    int most_mebibytes;
    // In place of the initial states, unless it is empty.
    Array<State> start;

    template <class Visit>
    void each(Visit&& visit) {
        visit("workers", workers);
        visit("most_findings", most_findings);
        visit("steps_after_finding", steps_after_finding);
        visit("most_steps", most_steps);
        visit("tells_repeats", tells_repeats);
        visit("random_runs", random_runs);
        visit("sampling", sampling);
        visit("most_mebibytes", most_mebibytes);
        visit("start", start);
    }
};
inline Settings settings;
