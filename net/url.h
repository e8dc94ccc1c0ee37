/* net/url.h: libcurl's URL parser, with an arena to own what it gives. Errors never quote a URL. Threads: any. */
#pragma once

#include <curl/curl.h>

#include "config/option.h"

/* An http:// or https:// URL, as text. */
extern const pc_option_type pc_url_option;

/* Takes any scheme. With a `base`, `text` may be relative. */
pc_status pc_url_parse(CURLU *base, const char *text, pc_arena *arena, CURLU **out, pc_error *err);

/* These return NULL when memory runs out, and the first also if there is no such part. */
const char *pc_url_part(CURLU *url, CURLUPart part, unsigned flags, pc_arena *arena);
const char *pc_url_join(const char *first, const char *separator, const char *second, pc_arena *arena);
