#include "core/store/zset_path.h"

bool zpath_starts_before(const struct ztree *tree, const struct znode *node, size_t at,
                         const struct zset_bound *bound)
{
    if (node->height) {
        double score = znode_branches(node)[at].score;

        if (!zset_bound_needs_member(bound, score))
            return zset_is_before((struct zset_item){{"", 0}, score}, bound);
    }
    for (; node->height; at = 0)
        node = child_of(tree, node, at);
    return zset_is_before(znode_item(node, at), bound);
}

size_t zpath_bisect(const struct ztree *tree, const struct znode *node, size_t low,
                    const struct zset_bound *bound)
{
    for (size_t high = node->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (zpath_starts_before(tree, node, middle, bound))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last branch that starts below the score, or else the first. No jump can be mispredicted. */
static size_t branch_by_score(const struct znode *inner, double score)
{
    size_t at = 0;

    for (size_t rest = inner->count; rest > 1; rest -= rest / 2)
        at += znode_branches(inner)[at + rest / 2].score < score ? rest / 2 : 0;
    return at;
}

/* The branch that holds the last item before the bound, or else the first. */
static size_t choose_branch(const struct ztree *tree, const struct znode *inner,
                            const struct zset_bound *bound)
{
    const struct branch *branches = znode_branches(inner);

    if (bound->order == ZSET_BY_MEMBER)
        return zpath_bisect(tree, inner, 1, bound) - 1;

    /* Scores alone usually decide. */
    size_t at = branch_by_score(inner, bound->item.score);
    if (at + 1 < inner->count && branches[at + 1].score == bound->item.score)
        return zpath_bisect(tree, inner, at + 1, bound) - 1;
    return at;
}

void zpath_seek_bound(const struct ztree *tree, const struct zset_bound *bound, struct zpath *path)
{
    struct znode *node = znode_get(&tree->nodes, tree->root);

    path->top = node->height;
    while (node->height) {
        size_t at = choose_branch(tree, node, bound);

        path->steps[node->height] = (struct step){node, at};
        node = child_of(tree, node, at);
        if (node->height < 2)
            znode_prefetch(node);
    }
    path->steps[0] = (struct step){node, zpath_bisect(tree, node, 0, bound)};
}

uint32_t zpath_guess_leaf(const struct ztree *tree, double score)
{
    const struct znode *node = znode_get(&tree->nodes, tree->root);

    while (node->height > 1)
        node = child_of(tree, node, branch_by_score(node, score));
    return node->height ? znode_branches(node)[branch_by_score(node, score)].id : node->id;
}

void zpath_seek_rank(const struct ztree *tree, size_t rank, struct zpath *path)
{
    struct znode *node = znode_get(&tree->nodes, tree->root);

    path->top = node->height;
    while (node->height) {
        const struct branch *branches = znode_branches(node);
        size_t at = 0;

        for (; rank >= branches[at].items; at++)
            rank -= branches[at].items;
        path->steps[node->height] = (struct step){node, at};
        node = child_of(tree, node, at);
    }
    path->steps[0] = (struct step){node, rank};
}

size_t zpath_rank(const struct zpath *path)
{
    size_t rank = path->steps[0].at;

    for (unsigned height = 1; height <= path->top; height++)
        for (size_t i = 0; i < path->steps[height].at; i++)
            rank += znode_branches(path->steps[height].node)[i].items;
    return rank;
}
