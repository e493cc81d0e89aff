/* Reads a file of snapshots, as recorder.h writes it, in any order.
 *
 * Opening it makes an index, of 40 bytes a snapshot. Lines that were cut or are no JSON are
 * skipped. CRLF, a byte order mark and pretty-printing do no harm. */
#pragma once

#include <stdio.h>

#include "doctor/error.h"
#include "doctor/snapshot.h"

struct recording;

/* "-" is standard input. Fails if it has no whole snapshot, or one of a later version. */
struct recording *recording_open(const char *path, struct error *error);
/* The same for a stream that can seek, which it takes over even if it fails. */
struct recording *recording_adopt(FILE *stream, const char *name, struct error *error);
void recording_close(struct recording *recording); /* accepts NULL */

/* Snapshots are numbered in the order of the file, and there is at least one. */
size_t recording_count(const struct recording *recording);
bool recording_read(struct recording *recording, size_t index, struct snapshot *snapshot,
                    struct error *error);

/* From the index alone. A snapshot's time may be unknown. */
double recording_time(const struct recording *recording, size_t index);
size_t recording_node(const struct recording *recording, size_t index);

/* Nodes are the servers in it, told apart by their addresses and numbered as they first appear. */
size_t recording_nodes(const struct recording *recording);
const char *recording_address(const struct recording *recording, size_t node);

/* How many snapshots were cut short, and skipped. */
size_t recording_damaged(const struct recording *recording);
