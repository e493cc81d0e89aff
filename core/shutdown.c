#include "core/shutdown.h"

#include "core/server.h"

bool shutdown_begin(struct server *server, struct shutdown_request request)
{
    /* Data that is only partly loaded must not replace the file that it comes from. */
    bool saves =
        (request.save || (server->config.save.len && !request.no_save)) && !server->loading.active;

    child_cancel(server);
    if (saves && !saving_save(server) && !request.force) {
        log_write(&server->log, LOG_WARNING,
                  "Not stopping, since the data is not saved. SHUTDOWN NOSAVE stops anyway");
        return false;
    }
    loading_cancel(server);
    server->stopping = true;
    return true;
}
