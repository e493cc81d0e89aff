/* All the data of a server, read with commands that every kind of server has. */
#pragma once

#include "tests/support/client.h"

/* A line for each key, with its database, deadline, value and the deadlines of its fields. Equal
 * data gives equal text. It leaves the client in database 0. */
const char *contents_of(struct client *client);

/* Fails the test at the first key that differs. */
void assert_same_contents(const char *expected, const char *actual);
