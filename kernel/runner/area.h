/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An experiment prints one sample a line: sample EXPERIMENT,SERIES,CASE,VALUE,UNIT. */
#ifndef AREA_H
#define AREA_H

#include "runner.h"

#define REPEATS 5
#define SPARSE 64

/* area.c */
extern size_t length;
extern char *area;

void open_area(const char *megabytes);
void sample(const char *experiment, const char *series, const char *name, double value, const char *unit);
struct cowcheck_page page_at(size_t offset);
void store_every(size_t pages);
bool fill(size_t pages);
bool available(size_t pages);
pid_t start_child(void);
void end_child(pid_t child);
long faults(void);

/* copies.c */
void copies_after_exits(void);

#endif
