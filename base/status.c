#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pc_error_set(pc_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
}

/* The cause matters most, so a place that leaves no room for it is left out. */
PC_PRINTF(2, 0) static void prepend(pc_error *err, const char *format, va_list args) {
    char place[sizeof err->text];
    vsnprintf(place, sizeof place, format, args);
    size_t place_size = strlen(place), cause_size = strlen(err->text) + 1;
    if (place_size + 2 + cause_size > sizeof err->text) return;
    memmove(err->text + place_size + 2, err->text, cause_size);
    memcpy(mempcpy(err->text, place, place_size), (const char[]){':', ' '}, 2);
}

void pc_error_prepend(pc_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    prepend(err, format, args);
    va_end(args);
}

void pc_error_set_errno(pc_error *err, const char *format, ...) {
    char cause[128];
    pc_error_set(err, "%s", strerror_r(errno, cause, sizeof cause));
    va_list args;
    va_start(args, format);
    prepend(err, format, args);
    va_end(args);
}
