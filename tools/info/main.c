/* svmx-info: what svmx makes of this machine's devices. */
#include "probe.h"

#include "common/options.h"
#include "common/output.h"

#include <stdio.h>
#include <string.h>

static const tool_command command = {
    .name = "svmx-info",
    .summary =
        "Shows the devices that svmx would use, the strategy that it would take and why, and how much\n"
        "memory fits where.",
};

/* The length of the first line, and the rest of the text. */
static const char *next_line(const char *text, int *length) {
    *length = (int)strcspn(text, "\n");
    return text + *length + (text[*length] != '\0');
}

static json_t *lines_json(const char *text) {
    json_t *lines = json_array();
    for (int length; *text;) {
        const char *line = text;
        text = next_line(text, &length);
        json_array_append_new(lines, json_stringn(line, (size_t)length));
    }
    return lines;
}

/* Null for none. A path need not be UTF-8. */
static json_t *text_json(const char *text) {
    json_t *string = *text ? json_string(text) : json_null();
    return string ? string : json_string("(not UTF-8)");
}

static json_t *describe(svmx_context *context) {
    svmx_context_info info;
    tool_check(svmx_context_get_info(context, &info, sizeof info));
    const char *flaw = analyzer_flaw(&info);
    return json_pack("{s:s, s:s, s:s, s:s, s:I, s:I, s:I, s:o, s:o, s:o, s:o}", "version", svmx_version(),
                     "strategy", svmx_strategy_name(info.strategy), "contexts",
                     tool_contexts_name(info.contexts), "reason", info.reason, "largest_buffer",
                     (json_int_t)info.largest_buffer, "largest_svm", (json_int_t)info.largest_svm,
                     "pinned_budget", (json_int_t)info.pinned_budget, "devices", tool_devices_json(context),
                     "left_out", lines_json(info.left_out), "analyzer", text_json(*flaw ? "" : info.analyzer),
                     "no_analyzer", text_json(flaw));
}

static void print_size(const char *label, size_t bytes, const char *meaning) {
    printf("%-22s%-11s%s\n", label, tool_size(bytes).text, meaning);
}

static void print_device(svmx_context *context, unsigned device) {
    svmx_device_info info;
    tool_check(svmx_device_get_info(context, device, &info, sizeof info));
    printf("\nDevice %u: %s (%s, %u.%u in SVMX_DEVICES)\n", device, info.name, info.type, info.platform_index,
           info.device_index);
    printf("%-22s%s, driver %s\n", "  Platform", info.platform, info.driver);
    printf("%-22s%s\n", "  Version", info.version);
    printf("%-22s%s\n", "  SVM", tool_svm_name(info.svm));
    print_size("  Memory", info.memory, info.host_memory ? "shared with the host" : "its own");
    print_size("  Budget", info.budget, "the most that svmx holds here, twins and scratch included");
    print_size("  Largest allocation", info.largest_allocation, "the most that one plain argument can name");
    printf("%-22s%s\n", "  Nearby CPUs", info.cpus ? info.cpus : "unknown");
    if (info.numa_node >= 0)
        printf("%-22s%d\n", "  NUMA node", info.numa_node);
    else
        printf("%-22sunknown\n", "  NUMA node");
}

static void print(svmx_context *context) {
    svmx_context_info info;
    tool_check(svmx_context_get_info(context, &info, sizeof info));
    const bool pointers_only = info.strategy == SVMX_STRATEGY_COARSE && info.largest_svm == 0;
    printf("%-22s%s, %s contexts\n", "Strategy",
           pointers_only ? "copy (coarse for buffers of pointers)" : svmx_strategy_name(info.strategy),
           tool_contexts_name(info.contexts));
    printf("%-22s%s\n", "Reason", info.reason);
    print_size("Largest buffer", info.largest_buffer, "the most that svmx_alloc can give");
    if (info.largest_svm)
        print_size("Largest in SVM", info.largest_svm, "auto uses copy for a larger buffer");
    print_size("Pinned budget", info.pinned_budget, "the most host memory that svmx pins");
    const char *flaw = analyzer_flaw(&info);
    if (!*flaw)
        printf("%-22s%s\n", "Analyzer", info.analyzer);
    else
        printf("%-22snone: %s\n%-22sDeclarations are trusted, and svmx_auto takes its safest form.\n",
               "Analyzer", flaw, "");
    for (unsigned device = 0; device < svmx_device_count(context); device++)
        print_device(context, device);
    if (*info.left_out)
        printf("\nLeft out, unless SVMX_DEVICES names them:\n");
    for (const char *text = info.left_out; *text;) {
        const char *line = text;
        int length;
        text = next_line(text, &length);
        printf("  %.*s\n", length, line);
    }
}

int main(int argc, char **argv) {
    tool_options options = tool_parse(&command, argc, argv, NULL);
    svmx_context *context;
    tool_check(svmx_context_create(&options.context, &context));
    if (options.json)
        tool_print_json(describe(context));
    else
        print(context);
    svmx_context_release(context);
    return tool_finish(0);
}
