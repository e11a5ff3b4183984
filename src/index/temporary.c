#include "index/temporary.h"

#include "access/access.h"

svmx_status svmx__temporary_make(svmx_context *context, size_t size, bool in_place, const char *name,
                                 char **made) {
    void *pointer;
    SVMX__TRY(
        svmx__alloc(context, size, SVMX__ALLOC_HIDDEN | (in_place ? 0 : SVMX_ALLOC_REPLICAS), &pointer));
    *made = pointer;
    return svmx_set_name(context, pointer, name);
}

void svmx__temporary_drop(svmx_context *context, const char *pointer, void (*dispose)(svmx__block *block)) {
    if (!pointer)
        return;
    svmx__buffer *buffer = svmx__buffer_at(context, pointer);
    SVMX__EACH_NODE(node, &buffer->replicas) {
        svmx__replica_drop(svmx__replica_of(node), dispose);
    }
    svmx__buffer_remove(buffer);
}
