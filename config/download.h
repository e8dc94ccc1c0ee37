/* config/download.h: fetches a configuration from an http or https URL. It blocks, for a few seconds at most. */
#pragma once

#include "base/buf.h"

/* Fills `out`, which starts empty. The error never quotes the URL, which may hold a secret. */
pc_status pc_config_download(const char *url, size_t max_bytes, pc_buf *out, pc_error *err);

/* Adds what of the URL may be shown: neither its user and password, nor its query. */
void pc_buf_add_public_url(pc_buf *out, const char *url);
