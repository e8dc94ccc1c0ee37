#pragma once

#define PC_VERSION "0.1.0"
#define PC_USER_AGENT "profcol/" PC_VERSION
