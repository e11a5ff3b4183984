/* Which updates the prelude can make on a device. */
#include "program/kernel.h"

svmx_status svmx__rule_check(const svmx_context *context, unsigned device, const svmx__rule *rule) {
    const svmx__hardware *hardware = &context->devices[device].hardware;
    const bool arithmetic = rule->op == SVMX_ADD || rule->op == SVMX_MIN || rule->op == SVMX_MAX;
    const char *lacks = rule->type == SVMX_F64 && !hardware->doubles               ? "doubles"
                        : arithmetic && rule->element == 8 && !hardware->atomics64 ? "64-bit atomics"
                                                                                   : NULL;
    if (!lacks)
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u (%s) cannot do %s on %s: it has no %s", device,
                      hardware->name, svmx__op_name(rule->op), svmx__type_name(rule->type), lacks);
}

svmx_status svmx_device_supports(const svmx_context *context, unsigned device, svmx_op op, svmx_type type) {
    SVMX__USE(context);
    svmx__rule rule;
    SVMX__TRY(svmx__rule_make(op, type, &rule));
    SVMX__TRY(device == SVMX_ALL_DEVICES ? SVMX_OK : svmx__check_device(context, device));
    for (unsigned d = 0; d < context->count; d++)
        SVMX__TRY(device == d || device == SVMX_ALL_DEVICES ? svmx__rule_check(context, d, &rule) : SVMX_OK);
    return SVMX_OK;
}
