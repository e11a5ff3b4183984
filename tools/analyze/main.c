/* svmx-analyze: says what a program's kernels do with their parameters. */
#include "job.h"

#include "common/options.h"
#include "common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPTIONS = 1, NO_PRELUDE, EXTENSIONS, LANGUAGE, ADDRESS_BITS, DEFINE, TIME_LIMIT, COMPACT, EXPAND };

static const struct option options[] = {
    {"options", required_argument, NULL, OPTIONS},
    {"no-prelude", no_argument, NULL, NO_PRELUDE},
    {"extensions", required_argument, NULL, EXTENSIONS},
    {"language", required_argument, NULL, LANGUAGE},
    {"address-bits", required_argument, NULL, ADDRESS_BITS},
    {"define", required_argument, NULL, DEFINE},
    {"time-limit", required_argument, NULL, TIME_LIMIT},
    {"compact", no_argument, NULL, COMPACT},
    {"expand", no_argument, NULL, EXPAND},
    {0},
};

static const char options_help[] =
    "  --options TEXT          build options in one string, as for clBuildProgram\n"
    "  --extensions LIST       the device's extensions and features, parted by spaces\n"
    "  --language VERSION      where the options have no -cl-std; default CL1.2\n"
    "  --address-bits N        32 or 64; default 64\n"
    "  --define NAME[=VALUE]   a macro that the driver is known to define\n"
    "  --no-prelude            the text has svmx's prelude already\n"
    "  --time-limit SECONDS    default 10\n"
    "  --compact               write the form that libsvmx reads\n"
    "  --expand                print the source with its includes expanded\n";

/* Those of a usual desktop device. */
static const char usual_extensions[] =
    "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics "
    "cl_khr_int64_extended_atomics cl_khr_fp64 cl_khr_3d_image_writes __opencl_c_fp64 __opencl_c_int64 "
    "__opencl_c_images "
    "__opencl_c_read_write_images __opencl_c_3d_image_writes __opencl_c_generic_address_space "
    "__opencl_c_program_scope_global_variables __opencl_c_atomic_order_acq_rel "
    "__opencl_c_atomic_order_seq_cst "
    "__opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices "
    "__opencl_c_work_group_collective_functions";

typedef struct command_line {
    job job;
    bool compact;
} command_line;

static void take(void *user, int option, const char *value) {
    command_line *line = user;
    job *it = &line->job;
    switch (option) {
    case OPTIONS:
        it->options = value;
        break;
    case NO_PRELUDE:
        it->has_prelude = true;
        break;
    case EXTENSIONS:
        it->extensions = value;
        break;
    case LANGUAGE:
        it->language = value;
        break;
    case ADDRESS_BITS:
        if (!is_among(value, "32 64"))
            tool_usage_error("--address-bits takes 32 or 64, not '%s'", value);
        it->address_bits = *value == '3' ? 32 : 64;
        break;
    case DEFINE:
        if (!*value || strchr("@=", *value))
            tool_usage_error("--define takes a macro's name, not '%s'", value);
        PUSH(it->defines, it->define_count) = value;
        break;
    case TIME_LIMIT:
        it->seconds = (unsigned)tool_parse_number("--time-limit", value, 1, 3600);
        break;
    case COMPACT:
        line->compact = true;
        break;
    default:
        it->expands = true;
    }
}

static void read_text(job *it) {
    const bool is_stdin = strcmp(it->path, "-") == 0;
    const int file = is_stdin ? STDIN_FILENO : open(it->path, O_RDONLY | O_CLOEXEC);
    static contents all;
    if (file < 0 || !read_all(file, MOST_TEXT, &all))
        tool_fail("cannot read %s: %s", is_stdin ? "the standard input" : it->path, strerror(errno));
    it->text = all.start;
    it->size = all.size;
}

int main(int argc, char **argv) {
    static const tool_command command = {
        "svmx-analyze",
        "Says what each kernel of an OpenCL program does with each parameter.",
        options,
        options_help,
        take,
        "FILE [BUILD OPTION]...",
        .no_devices = true};
    static command_line line = {{.options = "",
                                 .extensions = usual_extensions,
                                 .language = "CL1.2",
                                 .address_bits = 64,
                                 .seconds = DEFAULT_SECONDS}};
    job *it = &line.job;
    bool json = tool_parse(&command, argc, argv, &line).json;
    if (optind == argc)
        tool_usage_error("name a file of OpenCL C, or - for the standard input");
    it->path = argv[optind];
    it->more_options = argv + optind + 1;
    /* No build option looks like this, and people put it last. */
    if (argc > optind + 1 && strcmp(argv[argc - 1], "--json") == 0) {
        json = true;
        argv[--argc] = NULL;
    }
    for (char **word = it->more_options; *word; word++)
        if (starts_with(*word, "--"))
            tool_usage_error("%s must come before the file; only build options follow it", *word);
    if (json + line.compact + it->expands > 1)
        tool_usage_error("give only one of --json, --compact and --expand");
    read_text(it);

    bool expanded;
    static contents answer;
    static svmx__facts *facts;
    answer = run_worker(it, &expanded);
    if (!expanded && !(facts = svmx__facts_read(answer.start, answer.size)))
        tool_fail("out of memory");
    if (expanded || line.compact)
        fwrite(answer.start, 1, answer.size, stdout);
    else if (json)
        print_json(facts, it->path);
    else
        print_text(facts, it->path);
    const bool is_unknown = facts && *facts->why;
    svmx__facts_free(facts);
    free(answer.start);
    return tool_finish(is_unknown ? TOOL_EXIT_FAILURE : 0);
}
