typedef struct node {
    global struct node *next;
    ulong value;
} node;

/* Is given only the first node of each list. */
kernel void sum_lists(global node *heads, global ulong *sums) {
    ulong sum = 0;
    for (global node *at = heads + get_global_id(0); at; at = at->next)
        sum += at->value;
    sums[get_global_id(0)] = sum;
}

kernel void push(global node *heads, global node *spare) {
    const size_t i = get_global_id(0);
    spare[i].next = heads[i].next;
    spare[i].value = 1000 * i;
    heads[i].next = spare + i;
}

kernel void count_in_next(global node *heads) {
    atomic_inc((global uint *)&heads[get_global_id(0) % 64].next->value);
}
