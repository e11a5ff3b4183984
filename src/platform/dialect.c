#include "platform/dialect.h"

#include "os/system.h"

#include <stdlib.h>

/* Adds a space and `length` bytes of `more`. */
static svmx_status append(char **text, const char *more, size_t length) {
    const size_t used = *text ? strlen(*text) : 0;
    char *longer = malloc(used + length + 2);
    if (!longer)
        return SVMX__NO_MEMORY();
    (void)snprintf(longer, used + length + 2, "%s%s%.*s", used ? *text : "", used ? " " : "", (int)length,
                   more);
    free(*text);
    *text = longer;
    return SVMX_OK;
}

static svmx_status add_features(cl_device_id id, char **text) {
    size_t size = 0;
    SVMX__TRY(SVMX__CL(SVMX_HOST, clGetDeviceInfo, id, CL_DEVICE_OPENCL_C_FEATURES, 0, NULL, &size));
    cl_name_version *features = calloc(size + 1, 1);
    if (!features)
        return SVMX__NO_MEMORY();
    svmx_status status =
        SVMX__CL(SVMX_HOST, clGetDeviceInfo, id, CL_DEVICE_OPENCL_C_FEATURES, size, features, NULL);
    for (size_t i = 0; i < size / sizeof *features && status == SVMX_OK; i++)
        status = append(text, features[i].name, strnlen(features[i].name, sizeof features[i].name));
    free(features);
    return status;
}

static svmx_status query(const svmx__hardware *hardware, const char *options, svmx__dialect *dialect) {
    const size_t version = svmx__version_of(hardware->version);
    const size_t language = hardware->quirks.newest_language ? svmx__min(version, 300) : 120;
    const char *variable = hardware->quirks.options_variable;
    const char *added = variable ? svmx__environment(variable) : NULL;
    cl_uint bits;
    (void)snprintf(dialect->language, sizeof dialect->language, "CL%zu.%zu", language / 100 % 10,
                   language / 100 == 2 ? 0 : language / 10 % 10);
    (void)snprintf(dialect->version_macro, sizeof dialect->version_macro, "__OPENCL_VERSION__=%zu", version);
    SVMX__TRY(
        SVMX__CL(SVMX_HOST, clGetDeviceInfo, hardware->id, CL_DEVICE_ADDRESS_BITS, sizeof bits, &bits, NULL));
    dialect->address_bits = bits == 32 ? "32" : "64";
    SVMX__TRY(svmx__device_text(hardware->id, CL_DEVICE_EXTENSIONS, &dialect->extensions));
    SVMX__TRY(hardware->major >= 3 ? add_features(hardware->id, &dialect->extensions) : SVMX_OK);
    SVMX__TRY(append(&dialect->options, options, strlen(options)));
    return added ? append(&dialect->options, added, strlen(added)) : SVMX_OK;
}

svmx_status svmx__dialect_query(const svmx__hardware *hardware, const char *options, svmx__dialect *dialect) {
    *dialect = (svmx__dialect){.images = hardware->images};
    const svmx_status status = query(hardware, options, dialect);
    if (status != SVMX_OK)
        svmx__dialect_free(dialect);
    return status;
}

void svmx__dialect_free(svmx__dialect *dialect) {
    free(dialect->extensions);
    free(dialect->options);
}

bool svmx__dialect_equal(const svmx__dialect *a, const svmx__dialect *b) {
    return a->images == b->images && strcmp(a->extensions, b->extensions) == 0 &&
           strcmp(a->options, b->options) == 0 && strcmp(a->language, b->language) == 0 &&
           strcmp(a->version_macro, b->version_macro) == 0 && strcmp(a->address_bits, b->address_bits) == 0;
}
