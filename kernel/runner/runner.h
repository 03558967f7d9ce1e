/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef RUNNER_H
#define RUNNER_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cowcheck.h"

#define PAGE 4096UL
#define MTHP (16 * PAGE)
#define HUGE (512 * PAGE)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define KSM_SETTINGS "/sys/kernel/mm/ksm/"
#define THP_SETTINGS "/sys/kernel/mm/transparent_hugepage/"

/* system.c */
extern int device;

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
#define MUST(condition) ((condition) ? (void)0 : die("%s: %m", #condition))

int open_device(void);
struct cowcheck_page inspect(int by, uint64_t which);
int unshare_pages(void *start, size_t length, int flags);
bool read_file(const char *path, char *text, size_t size);
bool write_file(const char *path, const char *text);
long read_number(const char *path);
long event_count(const char *name);
uint64_t now_ns(void);
int move_to_node(void *address, int node);
int split_folio(pid_t pid, char *address);
char *reserve(size_t length);
void stay_on_this_cpu(void);
void drain_this_cpu(void);
void drain_every_cpu(void);

/* settings.c: every change to the machine goes through here, and is undone however the runner ends. */
extern bool may_configure;

void start_guardian(void);
pid_t fork_child(void);
void load_module(const char *path);
bool configure(const char *path, const char *value);
const char *own_cgroup(void);

/* hooks.c */
void aim_rules(void *start, size_t length);
void pause_rules(bool paused);
void hide_references(int count);
void renew_warnings(bool always);
void audit_folio(uint64_t frame);
void print_audit(void);

/* coverage.c */
void start_counting(const char *list);
void print_paths(void);
void print_counts(const char *list);

/* The commands. */
int play(const char *program);
int review(const char *program);
int measure(const char *megabytes);
int count_copies(const char *megabytes);
int direct_io(const char *path);
int selftest(const char *rounds);

#endif
