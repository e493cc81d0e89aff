/* The subcommands of CLIENT that are about the caller. The rest follow in client_list.c. */
#include "core/commands/call.h"

static void client_id(struct call *call)
{
    reply_count(call->reply, call->client->id);
}

static void client_setname(struct call *call)
{
    if (client_set_name(call->client, call->argv[2]))
        reply_ok(call->reply);
}

static void client_getname(struct call *call)
{
    if (call->client->name.len)
        reply_bulk(call->reply, call->client->name);
    else
        reply_null(call->reply);
}

static void client_setinfo(struct call *call)
{
    struct client *client = call->client;
    struct bytes what = call->argv[2];
    bool is_name = bytes_is(what, "lib-name");

    if (!is_name && !bytes_is(what, "lib-ver"))
        reply_error(call->reply, "ERR Unrecognized option '%.*s'", BYTES_SHOWN(what));
    else if (client_set_label(client, is_name ? &client->library_name : &client->library_version,
                              what, call->argv[3]))
        reply_ok(call->reply);
}

static void client_reply(struct call *call)
{
    struct client *client = call->client;

    if (bytes_is(call->argv[2], "on")) {
        client->modes &= ~(unsigned)CLIENT_SILENT;
        reply_ok(call->reply);
    } else if (bytes_is(call->argv[2], "off")) {
        client->modes |= CLIENT_MUTED;
    } else if (bytes_is(call->argv[2], "skip")) {
        client->modes |= CLIENT_SKIPS_NEXT;
    } else {
        call_fail_syntax(call);
    }
}

static void switch_mode(struct call *call, unsigned mode)
{
    bool on = bytes_is(call->argv[2], "on");

    if (!on && !bytes_is(call->argv[2], "off")) {
        call_fail_syntax(call);
        return;
    }
    call->client->modes = on ? call->client->modes | mode : call->client->modes & ~mode;
    reply_ok(call->reply);
}

static void client_no_evict(struct call *call)
{
    switch_mode(call, CLIENT_NO_EVICT);
}

static void client_no_touch(struct call *call)
{
    switch_mode(call, CLIENT_NO_TOUCH);
}

static const struct command rows[] = {
    {"client", NULL, -2, 0, NO_KEYS, "", "Connections."},
    {"client|id", client_id, 2, 0, NO_KEYS, "", "The connection's number, which is never reused."},
    {"client|setname", client_setname, 3, 0, NO_KEYS, "name", "Names the connection."},
    {"client|getname", client_getname, 2, 0, NO_KEYS, "", "The connection's name."},
    {"client|setinfo", client_setinfo, 4, 0, NO_KEYS, "<LIB-NAME name | LIB-VER version>",
     "Says which library the client uses."},
    {"client|reply", client_reply, 3, COMMAND_NO_MULTI, NO_KEYS, "<ON | OFF | SKIP>",
     "Turns replies on or off, or leaves out the next one."},
    {"client|no-evict", client_no_evict, 3, COMMAND_ADMIN, NO_KEYS, "<ON | OFF>",
     "Only sets a flag, since snug evicts no clients."},
    {"client|no-touch", client_no_touch, 3, 0, NO_KEYS, "<ON | OFF>",
     "Keeps the connection's commands from making keys count as used."},
};

COMMAND_FAMILY(client_commands, "connection", rows);
