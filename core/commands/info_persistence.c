#include "core/commands/info.h"

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void write_child(struct buffer *out, const struct server *server)
{
    static const struct child_progress none;
    const struct child *child = &server->child;
    const struct child_progress *progress = child_lives(child) ? child->progress : &none;
    size_t keys = child_lives(child) ? child->keys : 0;
    int64_t measured = progress->measured;

    info_count(out, "current_cow_peak", progress->cow_peak);
    info_count(out, "current_cow_size", progress->cow_bytes);
    info_number(out, "current_cow_size_age", measured ? (server->now - measured) / SECOND : 0);
    info_decimal(out, "current_fork_perc", percent(progress->keys, keys));
    info_count(out, "current_save_keys_processed", progress->keys);
    info_count(out, "current_save_keys_total", keys);
}

static void write_saving(struct buffer *out, const struct server *server)
{
    const struct saving *saving = &server->saving;
    bool is_saving = server->child.job.purpose == CHILD_SAVE;

    info_count(out, "rdb_changes_since_last_save", server->changes - saving->saved_changes);
    info_number(out, "rdb_bgsave_in_progress", is_saving);
    info_number(out, "rdb_last_save_time", saving->saved_ms / 1000);
    info_text(out, "rdb_last_bgsave_status", saving->failed ? "err" : "ok");
    info_number(out, "rdb_last_bgsave_time_sec", saving->last_seconds);
    info_number(out, "rdb_current_bgsave_time_sec",
                is_saving ? (server->now - server->child.started) / SECOND : -1);
    info_count(out, "rdb_saves", saving->saves);
    info_count(out, "rdb_last_cow_size", saving->cow_bytes);
    info_count(out, "rdb_last_load_keys_expired", server->loading.keys_expired);
    info_count(out, "rdb_last_load_keys_loaded", server->loading.keys_loaded);
    info_number(out, "rdb_last_load_used_memory", server->loading.writer_memory);
}

static void write_load(struct buffer *out, const struct server *server)
{
    const struct loading *loading = &server->loading;
    double done = percent(loading->loaded_bytes, loading->job.total_bytes);
    double seconds = (double)(server->now_ms - loading->started_ms) / 1000;

    info_number(out, "loading_start_time", loading->started_ms / 1000);
    info_count(out, "loading_total_bytes", loading->job.total_bytes);
    info_count(out, "loading_loaded_bytes", loading->loaded_bytes);
    info_decimal(out, "loading_loaded_perc", done);
    info_number(out, "loading_eta_seconds",
                done > 0 ? (int64_t)(seconds * (100 - done) / done) : 1);
}

void info_persistence(struct buffer *out, struct server *server)
{
    info_number(out, "loading", server->loading.active);
    info_number(out, "async_loading", 0);
    write_child(out, server);
    write_saving(out, server);
    info_aof(out, server);
    if (server->loading.active)
        write_load(out, server);
}
