/* Keeps passwords out of what the server shows of other clients' commands. */
#pragma once

#include "core/commands/call.h"

/* The argument, or "(redacted)" if it may be a credential, even in a command that failed. */
struct bytes secrets_hide(const struct call *call, size_t i);
