/* MONITOR: a line for each command that the server runs, but for the administrative ones. */
#pragma once

#include "core/commands/call.h"

/* Shows the monitors a command that has just run. */
void monitor_feed(const struct call *call);

/* The client need not be a monitor. */
void monitor_stop(struct client *client);
