/* extensions/basicauth/password.h: the ways in which an htpasswd file stores a password. Threads: any. */
#pragma once

#include "base/str.h"

bool pc_password_is_well_formed(const char *stored);
bool pc_password_is_slow(const char *stored); /* whether pc_password_matches takes too long for the loop */
bool pc_password_matches(const char *stored, pc_str password);
