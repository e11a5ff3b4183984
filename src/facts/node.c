/* What nodes mean, and which are well formed. */
#include "facts/node.h"

static uint64_t compute(uint32_t op, int64_t a, int64_t b, uint64_t x, uint64_t y) {
    switch (op) {
    case SVMX__N_ADD:
        return x + y;
    case SVMX__N_SUB:
        return x - y;
    case SVMX__N_MUL:
        return x * y;
    case SVMX__N_UDIV:
        return x / y;
    case SVMX__N_SDIV:
        return (uint64_t)(a / b);
    case SVMX__N_UREM:
        return x % y;
    case SVMX__N_SREM:
        return (uint64_t)(a % b);
    case SVMX__N_SHL:
        return x << y;
    case SVMX__N_LSHR:
        return x >> y;
    case SVMX__N_ASHR:
        return (uint64_t)(a >> y);
    case SVMX__N_AND:
        return x & y;
    case SVMX__N_OR:
        return x | y;
    case SVMX__N_XOR:
        return x ^ y;
    case SVMX__N_UMIN:
        return x < y ? x : y;
    case SVMX__N_UMAX:
        return x > y ? x : y;
    case SVMX__N_SMIN:
        return a < b ? x : y;
    case SVMX__N_SMAX:
        return a > b ? x : y;
    case SVMX__N_EQ:
        return x == y;
    case SVMX__N_ULT:
        return x < y;
    default:
        return a < b;
    }
}

bool svmx__expr_fold(uint32_t op, unsigned bits, int64_t a, int64_t b, int64_t *result) {
    const uint64_t x = svmx__as_unsigned(a, bits);
    const uint64_t y = svmx__as_unsigned(b, bits);
    a = svmx__as_signed(x, bits);
    b = svmx__as_signed(y, bits);
    if ((op >= SVMX__N_UDIV && op <= SVMX__N_SREM && y == 0) ||
        ((op == SVMX__N_SDIV || op == SVMX__N_SREM) && b == -1 && x == (uint64_t)1 << (bits - 1)) ||
        (op >= SVMX__N_SHL && op <= SVMX__N_ASHR && y >= bits))
        return false;
    *result = svmx__as_signed(compute(op, a, b, x, y), svmx__is_comparison(op) ? 1 : bits);
    return true;
}

static bool has_width(const svmx__kernel_facts *kernel, uint32_t node, uint32_t bits) {
    return node < kernel->node_count && kernel->nodes[node].bits == bits;
}

static bool is_well_formed(const svmx__kernel_facts *kernel, uint32_t index) {
    const svmx__expr *node = &kernel->nodes[index];
    const uint64_t value = (uint64_t)node->value;
    switch (node->op) {
    case SVMX__N_CONSTANT:
        return node->value == svmx__as_signed(value, node->bits);
    case SVMX__N_UNKNOWN:
    case SVMX__N_DIMENSIONS:
        return true;
    case SVMX__N_ARGUMENT:
        return (uint32_t)value < kernel->parameter_count && node->bits % 8 == 0;
    case SVMX__N_COUNTER:
        return value < kernel->loop_count && kernel->loops[value].counter == index && node->bits == 64;
    case SVMX__N_ID:
    case SVMX__N_GLOBAL_SIZE:
    case SVMX__N_GLOBAL_OFFSET:
    case SVMX__N_LOCAL_SIZE:
        return value < 3 && node->bits >= 32;
    case SVMX__N_ZEXT:
    case SVMX__N_SEXT:
        return kernel->nodes[node->in[0]].bits < node->bits;
    case SVMX__N_TRUNC:
        return kernel->nodes[node->in[0]].bits > node->bits;
    case SVMX__N_EQ:
    case SVMX__N_ULT:
    case SVMX__N_SLT:
        return node->bits == 1 && has_width(kernel, node->in[0], kernel->nodes[node->in[1]].bits);
    case SVMX__N_SELECT:
        return has_width(kernel, node->in[0], 1) && has_width(kernel, node->in[1], node->bits) &&
               has_width(kernel, node->in[2], node->bits);
    default:
        return has_width(kernel, node->in[0], node->bits) && has_width(kernel, node->in[1], node->bits);
    }
}

static bool check_node(svmx__kernel_facts *kernel, uint32_t index) {
    svmx__expr *node = &kernel->nodes[index];
    if (node->op >= SVMX__N_OPS || !svmx__is_width(node->bits))
        return false;
    node->has_data = node->op == SVMX__N_UNKNOWN;
    node->varies = node->has_data || node->op == SVMX__N_COUNTER || node->op == SVMX__N_ID;
    node->in_address = node->matters = false;
    node->depth = 1;
    for (unsigned i = 0; i < svmx__operand_count(node->op); i++) {
        if (node->in[i] >= index)
            return false;
        const svmx__expr *operand = &kernel->nodes[node->in[i]];
        node->has_data |= operand->has_data;
        node->varies |= operand->varies;
        node->depth = (uint8_t)svmx__max(node->depth, operand->depth + 1U);
    }
    return node->depth <= SVMX__MOST_DEPTH && is_well_formed(kernel, index);
}

static bool check_loop(const svmx__kernel_facts *kernel, uint32_t index) {
    const svmx__loop *loop = &kernel->loops[index];
    return loop->counter < kernel->node_count && kernel->nodes[loop->counter].op == SVMX__N_COUNTER &&
           kernel->nodes[loop->counter].value == index && has_width(kernel, loop->continues, 1) &&
           has_width(kernel, loop->tests, 1) && (loop->outer == SVMX__NONE || loop->outer < index);
}

static bool check_site(const svmx__kernel_facts *kernel, const svmx__site *site) {
    return (site->kind == SVMX__LOADS || site->kind == SVMX__STORES || site->kind == SVMX__ATOMICS) &&
           site->op <= SVMX_STORE_ANY && site->type <= SVMX_F64 && site->result <= SVMX__RESULT_TICKET &&
           site->offset < kernel->node_count && site->size < kernel->node_count &&
           has_width(kernel, site->guard, 1) && (site->loop == SVMX__NONE || site->loop < kernel->loop_count);
}

static bool check_parameter(const svmx__kernel_facts *kernel, const svmx__parameter_facts *parameter) {
    for (uint32_t i = 0; i < parameter->site_count; i++)
        if (!check_site(kernel, &parameter->sites[i]))
            return false;
    if (parameter->summary == SVMX__DOES_APPEND &&
        (parameter->counter >= kernel->parameter_count || !parameter->record_size))
        return false;
    return parameter->kind <= SVMX__IS_OTHER && parameter->element <= SVMX_F64 &&
           parameter->kinds <= (SVMX__LOADS | SVMX__STORES | SVMX__ATOMICS) &&
           parameter->summary <= SVMX__DOES_COUNT && parameter->result <= SVMX__RESULT_TICKET &&
           parameter->op <= SVMX_STORE_ANY && parameter->type <= SVMX_F64 &&
           (parameter->counter == SVMX__NONE || parameter->counter < kernel->parameter_count) &&
           (parameter->capacity == SVMX__NONE || parameter->capacity < kernel->node_count);
}

static void mark_roots(svmx__kernel_facts *kernel) {
    svmx__expr *nodes = kernel->nodes;
    for (const svmx__loop *loop = kernel->loops; loop < kernel->loops + kernel->loop_count; loop++)
        nodes[loop->continues].matters = nodes[loop->tests].matters = true;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const svmx__parameter_facts *parameter = &kernel->parameters[i];
        if (parameter->capacity != SVMX__NONE)
            nodes[parameter->capacity].in_address = true;
        for (uint32_t s = 0; s < parameter->site_count; s++) {
            const svmx__site *site = &parameter->sites[s];
            nodes[site->offset].in_address = nodes[site->size].in_address = nodes[site->guard].matters = true;
        }
    }
}

/* Whether it only holds data against a number of the launch, as `levels[i] == level` does. */
static bool settles_nothing(const svmx__expr *nodes, const svmx__expr *node) {
    if (!svmx__is_comparison(node->op))
        return false;
    const svmx__expr *a = &nodes[node->in[0]];
    const svmx__expr *b = &nodes[node->in[1]];
    return node->only_data && a->has_data != b->has_data;
}

/* Answers are remembered by the values that decide them, so one that changes at each launch had better not.
 */
static void find_deciding(svmx__kernel_facts *kernel) {
    svmx__expr *nodes = kernel->nodes;
    mark_roots(kernel);
    for (svmx__expr *node = nodes + kernel->node_count; node-- > nodes;)
        for (unsigned i = 0; i < svmx__operand_count(node->op); i++)
            nodes[node->in[i]].in_address |= node->in_address;
    for (svmx__expr *node = nodes; node < nodes + kernel->node_count; node++) {
        node->only_data = node->op == SVMX__N_UNKNOWN ? !node->in_address : node->has_data || !node->varies;
        for (unsigned i = 0; i < svmx__operand_count(node->op); i++)
            node->only_data &= nodes[node->in[i]].only_data;
    }
    for (svmx__expr *node = nodes + kernel->node_count; node-- > nodes;) {
        node->matters |= node->in_address;
        for (unsigned i = 0; i < svmx__operand_count(node->op); i++)
            nodes[node->in[i]].matters |= node->matters && !settles_nothing(nodes, node);
        if (node->op == SVMX__N_ARGUMENT)
            kernel->parameters[(uint32_t)node->value].decides |= node->matters;
    }
}

bool svmx__kernel_facts_check(svmx__kernel_facts *kernel) {
    bool good = kernel->node_count <= SVMX__MOST_NODES && kernel->may <= SVMX__MAY_DO_ALL;
    for (uint32_t i = 0; good && i < kernel->node_count; i++)
        good = check_node(kernel, i);
    for (uint32_t i = 0; good && i < kernel->loop_count; i++)
        good = check_loop(kernel, i);
    for (uint32_t i = 0; good && i < kernel->parameter_count; i++)
        good = check_parameter(kernel, &kernel->parameters[i]);
    if (good && kernel->node_count > 0)
        find_deciding(kernel);
    return good;
}
