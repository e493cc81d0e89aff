/* Clients in WAITAOF. */
#pragma once

struct client;
struct server;

/* Unblocks those whose writes are on enough disks, and hurries the log's sync for the others. */
void waitaof_serve(struct server *server);

/* Answers a blocked client with how things stand. */
void waitaof_reply(struct server *server, struct client *client);
