/* A large tree is slow where it misses the cache, so a search reads as little as it can. Each node is one allocation:
 * its header, the prefix of its keys if they lead with text, and then arrays of heads, values and keys. A head is an
 * abbreviated key: a word that sorts as the key does, made from the bytes after the prefix. Keys themselves are read
 * only where equal heads cannot tell them apart, and an Int is its own head.
 *
 * An inner node has the same form as a leaf. Its values are its children, and no key of a child is less than the
 * child's own key there. Nodes are never merged: one that empties is removed, and one that is sparse is made smaller.
 */
#include "runtime/core/map_tree.h"

enum { SIO_TREE_WIDEST = 64, SIO_TREE_WIDEST_LEAF = 32, SIO_TREE_LEAST_ROOM = 4, SIO_TREE_PREFIX_WORDS = 5 };

/* An inner node splits only after 32 of its children have, so no count of insertions makes a tree this tall. */
enum { SIO_TREE_TALLEST = 16 };

/* Layout */

static inline bool sio_tree_has_int_keys(const SioMapType *type)
{
    return type->lead == SIO_LEADS_INT && type->is_whole;
}

static inline size_t sio_tree_key_size(const SioMapType *type)
{
    return type->keys && !sio_tree_has_int_keys(type) ? type->keys->size : 0;
}

static inline size_t sio_tree_value_size(const SioMapType *type, const SioMap *node)
{
    return node->height > 0 ? sizeof(SioMap *) : sio_size_of_items(type->values);
}

static inline uint64_t *sio_tree_prefix(SioMap *node)
{
    return (uint64_t *)(node + 1);
}

static inline size_t sio_tree_values_offset(const SioMapType *type, size_t capacity)
{
    return sizeof(SioMap) + ((type->lead == SIO_LEADS_TEXT ? SIO_TREE_PREFIX_WORDS : 0) + capacity) * sizeof(int64_t);
}

static inline size_t sio_tree_keys_offset(const SioMapType *type, const SioMap *node)
{
    return sio_tree_values_offset(type, node->capacity) +
           (node->capacity * sio_tree_value_size(type, node) + 7) / 8 * 8;
}

static inline size_t sio_tree_footprint(const SioMapType *type, const SioMap *node)
{
    return sio_tree_keys_offset(type, node) + node->capacity * sio_tree_key_size(type);
}

static inline uint64_t *sio_tree_heads(const SioMapType *type, SioMap *node)
{
    return (uint64_t *)((char *)node + sio_tree_values_offset(type, 0));
}

static inline char *sio_tree_value(const SioMapType *type, SioMap *node, size_t index)
{
    return (char *)node + sio_tree_values_offset(type, node->capacity) + index * sio_tree_value_size(type, node);
}

static inline SioMap **sio_tree_children(const SioMapType *type, SioMap *node)
{
    return (SioMap **)(sio_tree_heads(type, node) + node->capacity);
}

static inline char *sio_tree_key(const SioMapType *type, SioMap *node, size_t index)
{
    return (char *)node + sio_tree_keys_offset(type, node) + index * sio_tree_key_size(type);
}

/* Heads */

/* An Int is made from its head, in `room`. */
static inline void *sio_tree_read_key(const SioMapType *type, SioMap *node, size_t index, int64_t *room)
{
    *room = (int64_t)(sio_tree_heads(type, node)[index] ^ SIO_TOP_BIT);
    return sio_tree_has_int_keys(type) ? (void *)room : sio_tree_key(type, node, index);
}

/* 0 if the text starts with the node's prefix. Else it is before all of the node's keys, or after them. */
SIO_FUSED int sio_tree_compare_prefix(SioMap *node, const SioSlice *text)
{
    for (int offset = 0; offset < node->prefix_size; offset += 8) {
        int unused_bits = node->prefix_size - offset < 8 ? 8 * (offset + 8 - node->prefix_size) : 0;
        uint64_t given = sio_text_word_at(text, offset) >> unused_bits;
        uint64_t own = sio_tree_prefix(node)[offset / 8] >> unused_bits;
        if (given != own)
            return given < own ? -1 : 1;
    }
    return text->length < node->prefix_size ? -1 : 0;
}

static inline uint64_t sio_float_head(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : bits & SIO_TOP_BIT ? 0 - bits : bits | SIO_TOP_BIT; /* The zeros are one key. */
}

SIO_FUSED uint64_t sio_tree_head(SioMapLead lead, const SioMap *node, const void *key)
{
    if (lead == SIO_LEADS_INT)
        return *(const uint64_t *)key ^ SIO_TOP_BIT;
    if (lead == SIO_LEADS_TEXT)
        return sio_text_head(key, node->prefix_size);
    return lead == SIO_LEADS_FLOAT ? sio_float_head(*(const double *)key) : 0;
}

static inline bool sio_is_long_text_head(uint64_t head)
{
    return (head & 0xFF) > SIO_HEAD_BYTES;
}

/* For keys that lead with text: makes the prefix as long as it can be. */
static void sio_tree_abbreviate(const SioMapType *type, SioMap *node)
{
    const SioSlice *first = (SioSlice *)sio_tree_key(type, node, 0);
    const SioSlice *last = (SioSlice *)sio_tree_key(type, node, node->length - 1);
    int64_t most = sio_int_least(sio_int_least(first->length, last->length), sizeof(uint64_t[SIO_TREE_PREFIX_WORDS]));
    for (node->prefix_size = 0;
         node->prefix_size < most && first->start[node->prefix_size] == last->start[node->prefix_size];)
        node->prefix_size++;
    for (int64_t word = 0; word < SIO_TREE_PREFIX_WORDS; word++)
        sio_tree_prefix(node)[word] = sio_text_word_at(first, 8 * word);
    for (size_t index = 0; index < node->length; index++)
        sio_tree_heads(type, node)[index] = sio_tree_head(SIO_LEADS_TEXT, node, sio_tree_key(type, node, index));
}

/* Searching */

/* How many heads are at most this one. There are two rounds of comparisons, which neither branch nor wait for each
 * other: to find an eighth of the node, and within that. Heads past the node's length are UINT64_MAX. */
SIO_FUSED size_t sio_count_heads(const uint64_t *heads, size_t capacity, uint64_t head)
{
    size_t stride = capacity / 8, width = capacity == SIO_TREE_WIDEST_LEAF ? stride : capacity < 8 ? capacity : 8;
    size_t later = 0, above = 0, eighths = capacity > 8 ? 8 : 0;
#pragma GCC unroll 8
    for (size_t eighth = 1; eighth < eighths; eighth++)
        later += head < heads[eighth * stride];
    size_t end = capacity - later * stride < width ? width : capacity - later * stride;
#pragma GCC unroll 8
    for (size_t index = 1; index <= width; index++)
        above += head < heads[end - index];
    return end - above;
}

/* Among the keys before `high` that have the same head as it. */
static SIO_NOINLINE size_t sio_tree_break_tie(SioInstance *instance, const SioMapType *type, SioMap *node, size_t high,
                                              const void *key, bool *is_found)
{
    const uint64_t *heads = sio_tree_heads(type, node);
    size_t low = high - 1;
    while (low > 0 && heads[low - 1] == heads[low])
        low--;
    for (*is_found = false; low < high && !*is_found;) {
        size_t middle = (low + high) / 2;
        int64_t side = type->order(instance->state, (void *)key, sio_tree_key(type, node, middle));
        *is_found = side == 0;
        low = side < 0 ? low : middle + 1;
        high = side < 0 ? middle : high;
    }
    return low;
}

/* How many of the node's keys are at most this one. `widest` is the capacity that most such nodes have. */
SIO_FUSED size_t sio_tree_search_node(SioInstance *instance, const SioMapType *type, SioMapLead lead, SioMap *node,
                                      size_t widest, const void *key, bool *is_found)
{
    int side = lead == SIO_LEADS_TEXT ? sio_tree_compare_prefix(node, key) : 0;
    *is_found = false;
    if (SIO_UNLIKELY(side != 0))
        return side < 0 ? 0 : node->length;
    const uint64_t head = sio_tree_head(lead, node, key), *heads = sio_tree_heads(type, node);
    size_t count = node->capacity == widest                ? sio_count_heads(heads, widest, head)
                   : node->capacity == SIO_TREE_LEAST_ROOM ? sio_count_heads(heads, SIO_TREE_LEAST_ROOM, head)
                                                           : sio_count_heads(heads, node->capacity, head);
    if (SIO_UNLIKELY(count > node->length))
        count = node->length;
    *is_found = heads[count - (count > 0)] == head;
    bool is_exact = type->is_whole && !(lead == SIO_LEADS_TEXT && sio_is_long_text_head(head)), is_equal;
    if (SIO_LIKELY(is_exact || !*is_found))
        return count;
    count = sio_tree_break_tie(instance, type, node, count, key, &is_equal);
    *is_found = is_equal;
    return count;
}

/* The way from the root to where a key is, or would be. Its arrays are by height. */
typedef struct {
    SioMap *leaf;
    SioMap **links[SIO_TREE_TALLEST];  /* Where the pointer to each node is, once none of them is shared. */
    uint8_t indexes[SIO_TREE_TALLEST]; /* Of the entry that it takes in each. */
    bool is_found, is_shared;
} SioTreePath;

/* All the heads of a leaf, and its values if they are small, so that their cache misses overlap. */
SIO_FUSED void sio_tree_prefetch_leaf(const SioMapType *type, const SioMap *leaf)
{
    enum { LINE = 64, LINES_OF_WORDS = SIO_TREE_WIDEST_LEAF * sizeof(int64_t) / LINE };
    uintptr_t start = (uintptr_t)leaf;
#pragma GCC unroll 16
    for (size_t line = 1; line <= (size_t)2 * LINES_OF_WORDS; line++)
        if (line <= LINES_OF_WORDS || type->values)
            __builtin_prefetch((const void *)(start + line * LINE)); /* NOLINT(performance-no-int-to-ptr) */
}

SIO_FUSED void sio_tree_descend(SioInstance *instance, const SioMapType *type, SioMapLead lead, SioMap *node,
                                const void *key, SioTreePath *path)
{
    bool is_found;
    size_t counts = node->count;
    for (unsigned height = node->height; height > 0; height--) {
        size_t count = sio_tree_search_node(instance, type, lead, node, SIO_TREE_WIDEST, key, &is_found);
        count -= count > 0;
        path->indexes[height] = (uint8_t)count;
        node = sio_tree_children(type, node)[count];
        if (height == 1)
            sio_tree_prefetch_leaf(type, node);
        counts |= node->count;
    }
    size_t count = sio_tree_search_node(instance, type, lead, node, SIO_TREE_WIDEST_LEAF, key, &is_found);
    path->indexes[0] = (uint8_t)(count - is_found);
    path->leaf = node;
    path->is_found = is_found;
    path->is_shared = counts > 1;
}

/* The usual kinds of key each get their own copy of the loop. */
static SIO_NOINLINE void sio_tree_search(SioInstance *instance, const SioMapType *type, SioMap *tree, const void *key,
                                         SioTreePath *path)
{
    if (type->lead == SIO_LEADS_INT)
        sio_tree_descend(instance, type, SIO_LEADS_INT, tree, key, path);
    else if (type->lead == SIO_LEADS_TEXT)
        sio_tree_descend(instance, type, SIO_LEADS_TEXT, tree, key, path);
    else
        sio_tree_descend(instance, type, type->lead == SIO_LEADS_FLOAT ? SIO_LEADS_FLOAT : SIO_LEADS_OTHER, tree, key,
                         path);
}

SIO_API void *sio_tree_find(SioInstance *instance, const SioMapType *type, SioMap *tree, const void *key)
{
    SioTreePath path;
    sio_tree_search(instance, type, tree, key, &path);
    return path.is_found ? sio_tree_value(type, path.leaf, path.indexes[0]) : NULL;
}

SIO_API void *sio_tree_key_at(const SioMapType *type, SioMap *tree, int64_t rank, int64_t *room)
{
    while (tree->height > 0) {
        SioMap **child = sio_tree_children(type, tree);
        for (; rank >= (*child)->size; child++)
            rank -= (*child)->size;
        tree = *child;
    }
    return sio_tree_read_key(type, tree, (size_t)rank, room);
}

/* Counting */

static void sio_tree_release(SioInstance *instance, const SioMapType *type, SioMap *node)
{
    if (--node->count == 0)
        sio_tree_dispose(instance, type, node);
}

/* Retains or releases what some entries hold. */
static void sio_tree_count_entries(SioInstance *instance, const SioMapType *type, bool retains, SioMap *node,
                                   size_t first, size_t count)
{
    sio_count_items(instance, type->keys, retains, sio_tree_key(type, node, first), count);
    if (node->height == 0)
        sio_count_items(instance, type->values, retains, sio_tree_value(type, node, first), count);
    for (size_t index = first; node->height > 0 && index < first + count; index++)
        if (retains)
            sio_tree_children(type, node)[index]->count++;
        else
            sio_tree_release(instance, type, sio_tree_children(type, node)[index]);
}

SIO_API SIO_NOINLINE void sio_tree_dispose(SioInstance *instance, const SioMapType *type, SioMap *tree)
{
    sio_tree_count_entries(instance, type, false, tree, 0, tree->length);
    sio_free(instance, tree, sio_tree_footprint(type, tree));
}

/* Changing nodes */

static void sio_tree_set_length(const SioMapType *type, SioMap *node, size_t length, size_t former_length)
{
    node->length = (uint8_t)length;
    for (size_t index = length; index < former_length; index++)
        sio_tree_heads(type, node)[index] = UINT64_MAX;
}

static SioMap *sio_tree_allocate(SioInstance *instance, const SioMapType *type, unsigned height, size_t length,
                                 size_t capacity)
{
    SioMap header = {.count = 1, .capacity = (uint8_t)capacity, .height = (uint8_t)height};
    SioMap *node = memcpy(sio_allocate(instance, sio_tree_footprint(type, &header)), &header, sizeof header);
    sio_tree_set_length(type, node, length, capacity);
    return node;
}

/* The nodes may be the same one, and must have the same prefix. */
SIO_FUSED void sio_tree_move_entries(const SioMapType *type, SioMap *to, size_t place, SioMap *from, size_t first,
                                     size_t count)
{
    size_t key_size = sio_tree_key_size(type), value_size = sio_tree_value_size(type, from);
    if (count == 0)
        return;
    memmove(sio_tree_heads(type, to) + place, sio_tree_heads(type, from) + first, count * sizeof(int64_t));
    if (value_size > 0)
        memmove(sio_tree_value(type, to, place), sio_tree_value(type, from, first), count * value_size);
    if (key_size > 0)
        memmove(sio_tree_key(type, to, place), sio_tree_key(type, from, first), count * key_size);
}

/* A new node with the entries from `first` on. It changes no count. */
static SioMap *sio_tree_copy(SioInstance *instance, const SioMapType *type, SioMap *node, size_t first, size_t capacity)
{
    SioMap *copy = sio_tree_allocate(instance, type, node->height, node->length - first, capacity);
    copy->size = node->size;
    copy->prefix_size = node->prefix_size;
    if (type->lead == SIO_LEADS_TEXT)
        memcpy(sio_tree_prefix(copy), sio_tree_prefix(node), sizeof(uint64_t[SIO_TREE_PREFIX_WORDS]));
    sio_tree_move_entries(type, copy, 0, node, first, copy->length);
    return copy;
}

static void sio_tree_resize(SioInstance *instance, const SioMapType *type, SioMap **link, size_t capacity)
{
    SioMap *old = *link;
    *link = sio_tree_copy(instance, type, old, 0, capacity);
    sio_free(instance, old, sio_tree_footprint(type, old));
}

/* Copies each node on the path that is shared, fills in the path's links, and adds to the size of each. */
static void sio_tree_claim(SioInstance *instance, const SioMapType *type, SioMap **link, SioTreePath *path, int growth)
{
    for (;; link = &sio_tree_children(type, *link)[path->indexes[(*link)->height]]) {
        if (SIO_UNLIKELY((*link)->count > 1)) {
            (*link)->count--;
            *link = sio_tree_copy(instance, type, *link, 0, (*link)->capacity);
            sio_tree_count_entries(instance, type, true, *link, 0, (*link)->length);
        }
        (*link)->size += growth;
        path->links[(*link)->height] = link;
        if ((*link)->height == 0)
            break;
    }
    path->leaf = *link;
}

/* It consumes the key, which must belong at that index. */
static inline void sio_tree_set_key(const SioMapType *type, SioMap *node, size_t index, const void *key)
{
    if (sio_tree_key_size(type) > 0)
        memcpy(sio_tree_key(type, node, index), key, sio_tree_key_size(type));
    if (type->lead == SIO_LEADS_TEXT && (node->length == 1 || sio_tree_compare_prefix(node, key) != 0))
        sio_tree_abbreviate(type, node);
    else
        sio_tree_heads(type, node)[index] = sio_tree_head((SioMapLead)type->lead, node, key);
}

/* Into a node with room. It consumes the key, and gives the place for the value. */
static void *sio_tree_put(const SioMapType *type, SioMap *node, size_t index, const void *key)
{
    sio_tree_move_entries(type, node, index + 1, node, index, node->length++ - index);
    sio_tree_set_key(type, node, index, key);
    return sio_tree_value(type, node, index);
}

/* Inserting */

/* After a split. Its keys are closer together now, so a longer prefix may let their heads tell them apart. */
static void sio_tree_refresh(const SioMapType *type, SioMap *node)
{
    bool has_long_text = false;
    node->size = 0;
    for (size_t index = 0; index < node->length; index++) {
        node->size += node->height > 0 ? sio_tree_children(type, node)[index]->size : 1;
        has_long_text |= sio_is_long_text_head(sio_tree_heads(type, node)[index]);
    }
    if (type->lead == SIO_LEADS_TEXT && has_long_text)
        sio_tree_abbreviate(type, node);
}

static bool sio_tree_ends_path(const SioTreePath *path, unsigned top)
{
    bool is_last = path->indexes[0] == path->leaf->length;
    for (unsigned height = 1; height <= top; height++)
        is_last &= path->indexes[height] + 1 == (*path->links[height])->length;
    return is_last;
}

static void sio_tree_adopt(SioInstance *instance, const SioMapType *type, SioMap *parent, size_t index, SioMap *child)
{
    int64_t room;
    void *first = sio_tree_read_key(type, child, 0, &room);
    sio_count_items(instance, type->keys, true, first, 1);
    *(SioMap **)sio_tree_put(type, parent, index, first) = child;
}

/* Makes room at `*index` of a node that is not shared, and gives the node that has it. If the node has to split, its
 * new neighbour is put in `*right`. Keys that come in order leave full leaves behind them. */
static SioMap *sio_tree_make_room(SioInstance *instance, const SioMapType *type, const SioTreePath *path,
                                  unsigned height, unsigned top, size_t *index, SioMap **right)
{
    SioMap **link = path->links[height], *node = *link;
    size_t length = node->length, widest = height > 0 ? SIO_TREE_WIDEST : SIO_TREE_WIDEST_LEAF;
    *right = NULL;
    if (length < widest) {
        if (length == node->capacity)
            sio_tree_resize(instance, type, link, 2 * length);
        return *link;
    }
    size_t kept = height == 0 && sio_tree_ends_path(path, top) ? length : length / 2;
    *right = sio_tree_copy(instance, type, node, kept, widest);
    sio_tree_set_length(type, node, kept, length);
    if (*index < kept)
        return node;
    *index -= kept;
    return *right;
}

/* The leaf has split. Each parent takes the new node, and may split in turn. */
static SIO_NOINLINE void sio_tree_pass_up(SioInstance *instance, const SioMapType *type, const SioTreePath *path,
                                          unsigned top, SioMap *right)
{
    for (unsigned height = 1; right; height++) {
        SioMap *left = *path->links[height - 1], *child = right;
        sio_tree_refresh(type, left);
        sio_tree_refresh(type, right);
        if (height > top) {
            SioMap *root = *path->links[top] = sio_tree_allocate(instance, type, height, 0, SIO_TREE_LEAST_ROOM);
            root->size = left->size + right->size;
            sio_tree_adopt(instance, type, root, 0, left);
            sio_tree_adopt(instance, type, root, 1, right);
            return;
        }
        size_t index = path->indexes[height] + 1U;
        SioMap *parent = sio_tree_make_room(instance, type, path, height, top, &index, &right);
        sio_tree_adopt(instance, type, parent, index, child);
    }
}

/* A key that goes before all others below an inner node becomes that node's first. */
static SIO_NOINLINE void sio_tree_lower_separators(SioInstance *instance, const SioMapType *type,
                                                   const SioTreePath *path, unsigned top, void *key)
{
    for (unsigned height = 1; height <= top && path->indexes[height] == 0; height++) {
        sio_count_items(instance, type->keys, true, key, 1);
        sio_count_items(instance, type->keys, false, sio_tree_key(type, *path->links[height], 0), 1);
        sio_tree_set_key(type, *path->links[height], 0, key);
    }
}

static SIO_NOINLINE void *sio_tree_insert(SioInstance *instance, const SioMapType *type, SioMap **tree,
                                          SioTreePath *path, void *key)
{
    unsigned top = (*tree)->height;
    size_t index = path->indexes[0];
    SioMap *right;
    sio_tree_claim(instance, type, tree, path, 1);
    if (SIO_UNLIKELY(index == 0))
        sio_tree_lower_separators(instance, type, path, top, key);
    SioMap *leaf = sio_tree_make_room(instance, type, path, 0, top, &index, &right);
    void *value = sio_tree_put(type, leaf, index, key);
    if (SIO_UNLIKELY(right))
        sio_tree_pass_up(instance, type, path, top, right);
    return type->values ? memset(value, 0, type->values->size) : value;
}

SIO_API void *sio_tree_open(SioInstance *instance, const SioMapType *type, SioMap **tree, void *key, bool *was_present)
{
    SioTreePath path;
    if (*tree) {
        sio_tree_search(instance, type, *tree, key, &path);
    } else {
        *tree = sio_tree_allocate(instance, type, 0, 0, SIO_TREE_LEAST_ROOM);
        path.indexes[0] = 0;
        path.is_found = false;
    }
    if (!(*was_present = path.is_found))
        return sio_tree_insert(instance, type, tree, &path, key);
    sio_count_items(instance, type->keys, false, key, 1);
    if (SIO_UNLIKELY(path.is_shared) && type->values)
        sio_tree_claim(instance, type, tree, &path, 0);
    return sio_tree_value(type, path.leaf, path.indexes[0]);
}

/* Removing */

SIO_API void sio_tree_remove(SioInstance *instance, const SioMapType *type, SioMap **tree, const void *key)
{
    SioTreePath path;
    sio_tree_search(instance, type, *tree, key, &path);
    if (!path.is_found)
        return;
    if ((*tree)->size == 1) {
        sio_tree_release(instance, type, *tree);
        *tree = NULL;
        return;
    }
    sio_tree_claim(instance, type, tree, &path, -1);
    unsigned height = 0;
    while ((*path.links[height])->length == 1) /* These go with the entry that leads to them. */
        height++;
    SioMap *node = *path.links[height];
    size_t index = path.indexes[height];
    sio_tree_count_entries(instance, type, false, node, index, 1);
    sio_tree_move_entries(type, node, index, node, index + 1, node->length - 1 - index);
    sio_tree_set_length(type, node, node->length - 1U, node->length);
    if (node->capacity > SIO_TREE_LEAST_ROOM && 4 * node->length < node->capacity)
        sio_tree_resize(instance, type, path.links[height], node->capacity / 2);
    for (SioMap *root; (root = *tree)->height > 0 && root->length == 1; sio_tree_release(instance, type, root))
        (*tree = *sio_tree_children(type, root))->count++;
}

/* Listing */

SIO_API void sio_tree_list(SioInstance *instance, const SioMapType *type, SioMap *tree, int64_t count,
                           SioMapOutput *output)
{
    if (tree->height > 0) {
        for (SioMap **child = sio_tree_children(type, tree); count > 0; count -= (*child++)->size)
            sio_tree_list(instance, type, *child, sio_int_least(count, (*child)->size), output);
        return;
    }
    size_t length = (size_t)count;
    sio_tree_count_entries(instance, type, true, tree, 0, length);
    for (size_t index = 0; sio_tree_has_int_keys(type) && index < length; index++, output->keys += sizeof(int64_t))
        sio_tree_read_key(type, tree, index, (int64_t *)output->keys);
    output->keys = mempcpy(output->keys, sio_tree_key(type, tree, 0), length * sio_tree_key_size(type));
    output->values = mempcpy(output->values, sio_tree_value(type, tree, 0), length * sio_size_of_items(type->values));
}
