/*
 * What a duel may send: a form (support/grammar.h) for each command whose answer does
 * not depend on chance, on the clock or on how a server lays out its data.
 */
#pragma once

#include "tests/support/duel.h"

/* Spaces separate arguments, so no argument here may contain one. */
static const struct grammar_rule rules[] = {
    /* Few keys, so that commands meet. One key in ten is meant for some other type. */
    {"key", "(string|number|bits|hash|list|set|zset):<1..4>"},
    {"other", "(<key>|<key>|<key>|missing|\"\"|\"k\"*300)"},
    {"string", "(string:<1..4>|string:<1..4>|string:<1..4>|number:<1..4>|(string:1|<other>))"},
    {"number", "(number:<1..4>|number:<1..4>|number:<1..4>|number:<1..4>|(number:1|<other>))"},
    {"bits", "(bits:<1..4>|bits:<1..4>|bits:<1..4>|bits:<1..4>|(bits:1|<other>))"},
    {"hash", "(hash:<1..4>|hash:<1..4>|hash:<1..4>|hash:<1..4>|(hash:1|<other>))"},
    {"list", "(list:<1..4>|list:<1..4>|list:<1..4>|list:<1..4>|(list:1|<other>))"},
    {"set", "(set:<1..4>|set:<1..4>|set:<1..4>|set:<1..4>|(set:1|<other>))"},
    {"zset", "(zset:<1..4>|zset:<1..4>|zset:<1..4>|zset:<1..4>|(zset:1|<other>))"},
    {"lexicon", "lexicon:<1..2>"}, /* ranges by name are defined only where all scores are equal */
    {"text", "text:<1..3>"},       /* short, since LCS is quadratic */
    {"db", "(0|0|0|0|0|0|1|1|15|16)"},

    /* No small positive number: as a time to live, it would race with the next command. */
    {"junk", "(\"\"|x|-1|0|1.5|-0|+1|01|1e3|nan|inf|\"\\x201\"|NX|LIMIT|<limit>|"
             "9223372036854775808)"},
    {"limit", "(9223372036854775807|-9223372036854775807)"},
    {"integer",
     "(<-9..9>|<-9..9>|<-300..300>|<-70000..70000>|<1..9><100000..999999>000000|<limit>)"},
    /* Given a value near the lowest, Valkey saturates a signed field at the wrong end. */
    {"setting", "(<-300..300>|<-70000..70000>|<1..9><100000..999999>000000|9223372036854775807)"},
    {"float", "(<-9..9>|<-9..9>.5|<-99..99>.25|<1..9>e2)"},
    {"value", "(<integer>|<float>|\"\"|v<0..99>|\"\\x00\\xff\\r\\n\"|\"ab\"*<1..150>|"
              "(\"c\"*<4000..4200>|\"d\"*<1..20000>|007|\"\\xff\"*<1..40>))"},
    {"index", "(<-4..4>|<-4..4>|<-12..12>|<-300..300>|0|-1)"},
    {"count", "(0|1|2|3|<1..20>|<1..400>)"},
    {"pattern", "(*|*:1|s*|?i*:%[1-3%]|*%[^a-s%]:?)"},

    /* Deadlines are long past or hours away. */
    {"seconds", "<10000..99999>"},
    {"ms", "<10000..99999>000"},
    {"at", "(1|900000000<0..9>|900000000<0..9>|900000000<0..9>)"},
    {"ms-at", "<at><0..9>00"},
    {"deadline", "(EX <seconds>|PX <ms>|EXAT <at>|PXAT <ms-at>)"},
    {"condition", "[NX|XX|GT|LT|XX GT|XX LT]"},

    {"bit-offset", "(<0..70>|<0..70>|<0..2000>|<0..50000>)"},
    {"field", "(u<1..63>|i<1..64>|u8|i8|i64) (<0..200>|#<0..9>)"},

    /* Names of 64 bytes or less, and a few hundred of them, are what a packed collection holds. */
    {"member", "(m<0..9>|m<0..9>|m<0..9>|<-3..9>|<-3..9>|<crowd>|"
               "(m1|\"\"|\"b\\x00\\xff\"|<integer>|\"w\"*<63..66>))"},
    {"crowd", "m<0..799>"},
    {"element", "(<member>|<member>|<member>|<value>)"},
    {"fields", "FIELDS (1 <member>|2 <member> <member>|4 <member> <crowd> <crowd> <crowd>)"},
    {"pairs", "FIELDS (1 <member> <member>|3 <member> <integer> <crowd> 1 <crowd> v)"},
    {"field-deadline", "(EXAT <at>|PXAT <ms-at>|PXAT <ms-at>|(EX|PX) 0)"},
    {"side", "(LEFT|RIGHT)"},
    {"score", "(<-5..5>|<-5..5>|<-5..5>|<float>|<float>|<-999..999>|(1|inf|-inf|1e15))"},
    {"bound", "(<score>|<score>|%(<score>|%(<score>|-inf|+inf|(-inf|+inf|%(|<junk>))"},
    {"name-bound", "(-|+|%[<member>|%(<member>|%[<crowd>|%(<crowd>|(-|+|m1))"},
    /* What Valkey makes of a negative offset depends on the encoding. */
    {"window", "[LIMIT <0..5> <-1..9>]"},
    {"sets", "(1 <set>|2 <set> <set>|3 <set> <set> <set>)"},
    {"lists", "(1 <list>|2 <list> <list>)"},
    {"zsets", "(1 <zset>|2 <zset> <zset>|3 <zset> <set> <zset>)"},
    /* With three sources, a sum of infinities would depend on the order of addition. */
    {"weighted", "(1 <zset> [WEIGHTS 2]|2 <zset> (<zset>|<set>) [WEIGHTS <1..2> <1..2>]) "
                 "[AGGREGATE (SUM|MIN|MAX)]"},
};

static const struct form string_forms[] = {
    {"APPEND <string> <value>", 0},
    {"DECR <number>", 0},
    {"DECRBY <number> <integer>", 0},
    {"GET (<string>|<number>|<bits>)", 0},
    {"GETDEL <string>", 0},
    {"GETEX <string> [<deadline>|PERSIST]", TIMED},
    {"GETRANGE <string> <index> <index>", 0},
    {"GETSET <string> <value>", 0},
    {"INCR <number>", 0},
    {"INCRBY <number> <integer>", 0},
    {"INCRBYFLOAT <number> <float>", 0},
    {"LCS <text> <text> [LEN|IDX|IDX] [MINMATCHLEN <0..4>] [WITHMATCHLEN]", 0},
    {"MGET {6 <other>}", 0},
    {"MSET {3 (<string> <value>|<number> <integer>|<text> (ab|ba|c)<0..9999>(ab|ba)<0..99>)}", 0},
    {"MSETNX {2 <string> <value>}", 0},
    {"PSETEX <string> <ms> <value>", TIMED},
    {"SET <string> <value> [NX|XX] [GET] [<deadline>|KEEPTTL]", TIMED},
    {"SETEX <string> <seconds> <value>", TIMED},
    {"SETNX <string> <value>", 0},
    {"SETRANGE <string> (<0..20>|<0..20>|<0..6000>) <value>", 0},
    {"STRLEN <string>", 0},
    {"SUBSTR <number> <index> <index>", 0},
    {0},
};

static const struct form bit_forms[] = {
    {"BITCOUNT <bits> [<index> <index> [BYTE|BIT]]", 0},
    {"BITFIELD <bits> {4 (GET <field>|SET <field> <setting>|INCRBY <field> <integer>|"
     "OVERFLOW (WRAP|SAT|FAIL))}",
     0},
    {"BITFIELD_RO <bits> {3 GET <field>}", 0},
    {"BITOP ((AND|OR|XOR) <bits> {3 (<bits>|<string>)}|NOT <bits> <bits>)", 0},
    {"BITPOS <bits> <0..1> [<index> [<index> [BYTE|BIT]]]", 0},
    {"GETBIT <bits> <bit-offset>", 0},
    {"SETBIT <bits> <bit-offset> <0..1>", 0},
    {0},
};

static const struct form key_forms[] = {
    {"DBSIZE", 0},
    {"DEL {2 <other>}", 0},
    {"ECHO <value>", 0},
    {"EXISTS {4 <other>}", 0},
    {"EXPIRE <other> (<seconds>|<seconds>|-1) <condition>", TIMED},
    {"EXPIREAT <other> <at> <condition>", 0},
    {"EXPIRETIME <other>", 0},
    {"FLUSHALL [SYNC|ASYNC]", RARE},
    {"FLUSHDB [SYNC|ASYNC]", RARE},
    {"KEYS <pattern>", ANY_ORDER},
    {"PERSIST <other>", 0},
    {"PEXPIRE <other> <ms> <condition>", TIMED},
    {"PEXPIREAT <other> <ms-at> <condition>", 0},
    {"PEXPIRETIME <other>", 0},
    {"PING [<value>]", 0},
    {"PTTL <other>", TIME_LEFT},
    {"SELECT <db>", 0},
    {"TTL <other>", TIME_LEFT},
    {"TYPE <other>", 0},
    {0},
};

/* Keys of every type, for a test of one type to stumble on. */
static const struct form stranger_forms[] = {
    {"HSET hash:1 m1 1", 0}, {"RPUSH list:1 m1", 0},  {"SADD set:1 m1", 0},
    {"SET string:1 m1", 0},  {"ZADD zset:1 1 m1", 0}, {0},
};

static const struct form moving_forms[] = {
    {"COPY (<string> <string>|<hash> <hash>|<list> <list>|<set> <set>|<zset> <zset>) [DB <db>] "
     "[REPLACE]",
     0},
    {"MOVE <other> <db>", 0},
    {"RENAME (<string> <string>|<hash> <hash>|<list> <list>|<set> <set>|<zset> <zset>)", 0},
    {"RENAMENX <other> <other>", 0},
    {"SORT (<list>|<set>|<zset>) (ALPHA|[BY number:*]) <window> [GET #] [GET hash:*-%>m1] "
     "[ASC|DESC] [STORE <list>]",
     FRAGILE},
    {"SORT_RO (<list>|<set>|<zset>) [ALPHA] <window> [GET string:*] [DESC]", 0},
    {"SWAPDB <db> <db>", 0},
    {"TOUCH {3 <other>}", 0},
    {"UNLINK <other>", 0},
    {0},
};

static const struct form hash_forms[] = {
    {"HDEL <hash> ({3 <member>}|{3 <member>}|{3000 <crowd>})", 0},
    {"HEXISTS <hash> <member>", 0},
    {"HGET <hash> <member>", 0},
    {"HGETALL <hash>", ANY_PAIR_ORDER},
    {"HINCRBY <hash> <member> <integer>", 0},
    {"HINCRBYFLOAT <hash> <member> <float>", 0},
    {"HKEYS <hash>", ANY_ORDER},
    {"HLEN <hash>", 0},
    {"HMGET <hash> {4 <member>}", 0},
    {"HMSET <hash> {3 <member> <member>}", 0},
    {"HRANDFIELD <hash> (0|100000)", ANY_ORDER | FRAGILE},
    {"HSET <hash> ({3 <member> <element>}|{9 <member> <integer>}|{1500 <crowd> <0..99>})", 0},
    {"HSETNX <hash> <member> <element>", 0},
    {"HSTRLEN <hash> <member>", 0},
    {"HVALS <hash>", ANY_ORDER},
    {0},
};

/* The only relative time is 0, since the two clocks differ. */
static const struct form field_deadline_forms[] = {
    {"COPY <hash> <hash> REPLACE", FRAGILE},
    {"DEL <hash>", 0},
    {"(HEXPIRE|HPEXPIRE) <hash> 0 [NX|XX|GT|LT] <fields>", 0},
    {"HEXPIREAT <hash> <at> [NX|XX|GT|LT] <fields>", 0},
    {"HEXPIRETIME <hash> <fields>", 0},
    {"HGETDEL <hash> <fields>", 0},
    {"HGETEX <hash> [<field-deadline>|PERSIST] <fields>", 0},
    {"HPERSIST <hash> <fields>", 0},
    {"HPEXPIREAT <hash> <ms-at> (<condition> <fields>|<fields> <condition>)", 0},
    {"HPEXPIRETIME <hash> <fields>", 0},
    {"HPEXPIRETIME <hash> FIELDS 10 m0 m1 m2 m3 m4 m5 m6 m7 m8 m9", 0},
    {"HSETEX <hash> [FNX|FXX] [<field-deadline>|KEEPTTL] <pairs>", 0},
    {"HSETEX <hash> <pairs> <field-deadline>", 0},
    {"RENAME <hash> <hash>", 0},
    {0},
};

static const struct form list_forms[] = {
    {"BLMOVE <list> <list> <side> <side> 0", BLOCKING},
    {"BLMPOP 0.5 <lists> <side> [COUNT <count>]", BLOCKING},
    {"BLPOP {3 <list>} 0", BLOCKING},
    {"BRPOP {3 <list>} 1", BLOCKING},
    {"BRPOPLPUSH <list> <list> 0", BLOCKING},
    {"LINDEX <list> <index>", 0},
    {"LINSERT <list> (BEFORE|AFTER) <member> <element>", 0},
    {"LLEN <list>", 0},
    {"LMOVE <list> <list> <side> <side>", 0},
    {"LMPOP <lists> <side> [COUNT <count>]", 0},
    {"LPOP <list> [<count>]", 0},
    {"LPOS <list> <member> [RANK <-3..3>] [COUNT <0..3>] [MAXLEN <count>]", 0},
    {"LPUSH <list> ({4 <element>}|{9 <member>}|{2500 <crowd>})", 0},
    {"LPUSHX <list> {3 <element>}", 0},
    {"LRANGE <list> <index> <index>", 0},
    {"LREM <list> <-2..2> <member>", 0},
    {"LSET <list> <index> <element>", FRAGILE}, /* Valkey cuts a huge index to 32 bits */
    {"LTRIM <list> (<index> <index>|<0..9> <-9..-1>)", 0},
    {"RPOP <list> [<count>]", 0},
    {"RPOPLPUSH <list> <list>", 0},
    {"RPUSH <list> ({4 <element>}|{9 <-9..9>}|{200 <element>})", 0},
    {"RPUSHX <list> {3 <element>}", 0},
    {0},
};

static const struct form set_forms[] = {
    {"SADD <set> ({9 <member>}|{9 <integer>}|{1500 <0..799>}|{400 <crowd>})", 0},
    {"SCARD <set>", 0},
    {"SDIFF {3 <set>}", ANY_ORDER},
    {"SDIFFSTORE <set> {3 <set>}", 0},
    {"SINTER {3 <set>}", ANY_ORDER},
    {"SINTERCARD <sets> [LIMIT <count>]", 0},
    {"SINTERSTORE <set> {2 <set>}", 0},
    {"SISMEMBER <set> <member>", 0},
    {"SMEMBERS <set>", ANY_ORDER},
    {"SMISMEMBER <set> {4 <member>}", 0},
    {"SMOVE <set> <set> <member>", 0},
    {"SPOP <set> (0|0|0|100000)", ANY_ORDER | FRAGILE},
    {"SRANDMEMBER <set> (0|100000)", ANY_ORDER | FRAGILE},
    {"SREM <set> ({3 <member>}|{3 <member>}|{3000 <0..799> <crowd>})", 0},
    {"SUNION {3 <set>}", ANY_ORDER},
    {"SUNIONSTORE <set> {3 <set>}", 0},
    {0},
};

static const struct form sorted_set_forms[] = {
    {"BZMPOP 0 <zsets> (MIN|MAX) [COUNT <count>]", BLOCKING},
    {"BZPOPMAX {3 <zset>} 0", BLOCKING},
    {"BZPOPMIN {3 <zset>} 0.5", BLOCKING},
    {"ZADD <zset> [NX|XX] [GT|LT] [CH] [INCR] {2 <score> <member>}", 0},
    {"ZADD <zset> ({12 <score> <member>}|{400 <score> <crowd>})", 0},
    {"ZADD <lexicon> ({9 0 <member>}|{300 0 <crowd>})", FRAGILE},
    {"ZCARD <zset>", 0},
    {"ZCOUNT <zset> <bound> <bound>", 0},
    {"ZDIFF <zsets> [WITHSCORES]", 0},
    {"ZDIFFSTORE <zset> <zsets>", 0},
    {"ZINCRBY <zset> <score> <member>", 0},
    {"ZINTER <weighted> [WITHSCORES]", FRAGILE},
    {"ZINTERCARD <zsets> [LIMIT <count>]", 0},
    {"ZINTERSTORE <zset> <weighted>", FRAGILE},
    {"ZLEXCOUNT <lexicon> <name-bound> <name-bound>", FRAGILE},
    {"ZMPOP <zsets> (MIN|MAX) [COUNT <count>]", 0},
    {"ZMSCORE <zset> {4 <member>}", 0},
    {"ZPOPMAX <zset> [<count>]", 0},
    {"ZPOPMIN <zset> [<count>]", 0},
    {"ZRANDMEMBER <zset> (0|100000)", ANY_ORDER | FRAGILE},
    {"ZRANGE <zset> (<index> <index>|<bound> <bound> BYSCORE <window>) [REV] [WITHSCORES]",
     FRAGILE},
    {"ZRANGE <lexicon> <name-bound> <name-bound> BYLEX [REV] <window>", FRAGILE},
    {"ZRANGEBYLEX <lexicon> <name-bound> <name-bound> <window>", FRAGILE},
    {"ZRANGEBYSCORE <zset> <bound> <bound> [WITHSCORES] <window>", FRAGILE},
    {"ZRANGESTORE <zset> <zset> (<index> <index>|<bound> <bound> BYSCORE <window>) [REV]", FRAGILE},
    {"ZRANK <zset> <member> [WITHSCORE]", 0},
    {"ZREM <zset> ({3 <member>}|{3 <member>}|{3000 <crowd>})", 0},
    {"ZREMRANGEBYLEX <lexicon> <name-bound> <name-bound>", FRAGILE},
    {"ZREMRANGEBYRANK <zset> <index> <index>", 0},
    {"ZREMRANGEBYSCORE <zset> <bound> <bound>", 0},
    {"ZREVRANGE <zset> <index> <index> [WITHSCORES]", 0},
    {"ZREVRANGEBYLEX <lexicon> <name-bound> <name-bound> <window>", FRAGILE},
    {"ZREVRANGEBYSCORE <zset> <bound> <bound> [WITHSCORES] <window>", FRAGILE},
    {"ZREVRANK <zset> <member> [WITHSCORE]", 0},
    {"ZSCORE <zset> <member>", 0},
    {"ZUNION <weighted> [WITHSCORES]", FRAGILE},
    {"ZUNIONSTORE <zset> <weighted>", FRAGILE},
    {0},
};
