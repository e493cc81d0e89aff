/* Reads a server's output as people paste it. docs/formats.md lists the forms. */
#pragma once

#include "doctor/file/saved.h"

/* `text` is changed. Where it has a reply more than once, the first goes to `before` and the last
 * to `now`, unless their own times say otherwise. Fails if nothing is recognised, or if the text
 * can be read in two ways. */
bool paste_read(char *text, struct patient *server, struct error *error);
