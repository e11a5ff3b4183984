/*
 * A user's macros come before the prelude, by -D. So every name in its text is reserved, or is a built-in
 * function, or is one of the words below, whose macros are set aside while it lasts. Its own macros expand in
 * the user's source, and do without those words too.
 */
#include "program/prelude.h"

#include "embedded.h"
#include "os/system.h"

#include <stdlib.h>

const char svmx__line_one[] = "\n#line 1\n";

static const char language_words[] = "static const volatile char uchar short ushort int uint long ulong "
                                     "size_t float double uint8 ulong2 enable disable";

/* The names that OpenCL C 1.2 leaves to programs, and 2.0 does not. */
static const char later_words[] =
    "generic pipe ctz to_global to_local to_private get_fence get_enqueued_local_size get_global_linear_id "
    "get_local_linear_id work_group_barrier work_group_all work_group_any work_group_broadcast "
    "work_group_reduce_add work_group_reduce_min work_group_reduce_max work_group_scan_inclusive_add "
    "work_group_scan_inclusive_min work_group_scan_inclusive_max work_group_scan_exclusive_add "
    "work_group_scan_exclusive_min work_group_scan_exclusive_max "
    "memory_order memory_order_relaxed memory_order_acquire memory_order_release memory_order_acq_rel "
    "memory_order_seq_cst memory_scope memory_scope_work_item memory_scope_work_group memory_scope_device "
    "atomic_int atomic_uint atomic_long atomic_ulong atomic_float atomic_double atomic_flag atomic_size_t "
    "atomic_init atomic_load atomic_store atomic_exchange atomic_compare_exchange_strong "
    "atomic_compare_exchange_weak atomic_fetch_add atomic_fetch_sub atomic_fetch_min atomic_fetch_max "
    "atomic_fetch_and atomic_fetch_or atomic_fetch_xor atomic_flag_test_and_set atomic_flag_clear "
    "atomic_load_explicit atomic_store_explicit atomic_exchange_explicit atomic_fetch_add_explicit "
    "atomic_work_item_fence reserve_id_t read_pipe write_pipe reserve_read_pipe reserve_write_pipe "
    "commit_read_pipe commit_write_pipe queue_t ndrange_t clk_event_t ndrange_1D ndrange_2D ndrange_3D "
    "get_default_queue enqueue_kernel enqueue_marker retain_event release_event create_user_event "
    "is_valid_event";

static const char spaces[] = " \t\n\v\f\r";

/* Writes `lines` for each word, with the word in place of every @. */
static void for_words(FILE *out, const char *words, const char *lines) {
    for (size_t length; (length = strcspn(words, " ")) > 0; words += length + (words[length] == ' '))
        for (const char *at = lines; *at; at++)
            (void)(*at == '@' ? fwrite(words, 1, length, out) : fwrite(at, 1, 1, out));
}

/* Where an option ends. Quotes and backslashes keep spaces in it. */
static char *option_end(char *at) {
    for (bool quoted = false; *at && (quoted || !strchr(spaces, *at)); at++) {
        quoted ^= *at == '"';
        at += *at == '\\' && at[1];
    }
    return at;
}

/* Finds the next option that starts with `name`, and returns it or NULL. */
static char *find_option(char *at, const char *name) {
    for (at += strspn(at, spaces); *at; at = option_end(at), at += strspn(at, spaces))
        if (strncmp(at, name, strlen(name)) == 0)
            return at;
    return NULL;
}

/* If the options ask for OpenCL C 1.x, takes that out of them and returns its __OPENCL_C_VERSION__. Else 0.
 */
static unsigned take_old_version(char *options) {
    static const char name[] = "-cl-std=";
    const char *last = "CL1.2 ";
    for (char *at = options; (at = find_option(at, name)); at = option_end(at))
        last = at + strlen(name);
    if (strncasecmp(last, "CL1.", 4) != 0 || last[4] < '0' || last[4] > '2' || !strchr(spaces, last[5]))
        return 0;
    const unsigned version = 100 + 10 * (unsigned)(last[4] - '0');
    for (char *at; (at = find_option(options, name));)
        memset(at, ' ', (size_t)(option_end(at) - at));
    return version;
}

/*
 * The file of an -include would come before the prelude, and so miss what that redefines: it would see one
 * share of a split launch as the whole grid. So it moves from the options to the text. As with the option,
 * the working directory is searched first.
 */
static void move_includes(char *options, FILE *out) {
    for (char *at = options, *end; (at = find_option(at, "-")); at = end) {
        char *name = at + 1 + (at[1] == '-');
        end = option_end(at);
        if (strncmp(name, "include", 7) != 0 || name[7] == '-')
            continue;
        name += 7 + (name[7] == '=');
        name += strspn(name, spaces);
        end = option_end(name);
        const int quotes = end - name > 1 && *name == '"' && end[-1] == '"';
        char given[PATH_MAX];
        char whole[PATH_MAX];
        const int length =
            snprintf(given, sizeof given, "%.*s", (int)(end - name) - 2 * quotes, name + quotes);
        const char *path = svmx__absolute_path(given, whole);
        if (length > 0 && length < PATH_MAX && !strpbrk(path, "\"\\\r\n")) {
            (void)fprintf(out, "#include \"%s\"\n", path);
            memset(at, ' ', (size_t)(end - at));
        }
    }
}

/* Atomics of one device's scope are enough for logical devices that are all that device. */
static bool widens_atomics(const svmx_context *context) {
    bool several = false;
    for (unsigned d = 1; d < context->count; d++)
        several |= context->devices[d].hardware.id != context->devices[0].hardware.id;
    return context->prelude && several;
}

static void write_text(FILE *out, const char *scope, const char *extra, unsigned old_version, bool renames) {
    const char *const texts[] = {
        scope, svmx__atomics_cl, svmx__tracked_cl, svmx__large_cl, svmx__sent_h, svmx__sharded_cl, extra};
    /* The user's -Werror is for their own source. Old versions of clang do not know the second name. */
    (void)fputs("#pragma clang diagnostic push\n", out);
    for_words(out, "unknown-pragmas everything", "#pragma clang diagnostic ignored \"-W@\"\n");
    for_words(out, language_words, "#pragma push_macro(\"@\")\n#undef @\n");
    for (size_t i = 0; i < SVMX__COUNT(texts); i++)
        (void)fprintf(out, "%s\n", texts[i] ? texts[i] : "");
    for_words(out, language_words, "#pragma pop_macro(\"@\")\n");
    if (old_version)
        (void)fprintf(out, "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ %u\n", old_version);
    if (old_version && renames)
        for_words(out, later_words, "#undef @\n#define @ svmx__own_@\n");
    (void)fputs("#pragma clang diagnostic pop\n", out);
}

svmx_status svmx__prelude_make(const svmx__device *device, const char *extra, const char *options,
                               bool renames, svmx__prelude *prelude) {
    const svmx_context *context = device->context;
    const bool widens = widens_atomics(context);
    const char *standard = widens ? context->standard : "";
    *prelude = (svmx__prelude){0};
    options = options ? options : "";

    /* The user's options come last, where nothing of svmx's can be taken for a part of them. */
    const size_t room = strlen(standard) + strlen(options) + 64;
    char *all = prelude->options = malloc(room);
    if (!all)
        return SVMX__NO_MEMORY();
    (void)snprintf(all, room, "%s -cl-kernel-arg-info%s %s", standard,
                   device->hardware.quirks.reports_races ? " -DSVMX__NO_PLAIN_GUESS" : "", options);
    const unsigned old_version = widens ? take_old_version(all + strlen(standard)) : 0;
    prelude->raised = old_version != 0;
    if (!prelude->raised)
        memmove(all, all + strlen(standard) + 1, strlen(all + strlen(standard)));

    size_t size;
    FILE *out = svmx__text_stream(&prelude->text, &size);
    if (!out)
        return SVMX__NO_MEMORY();
    write_text(out, widens ? context->prelude : NULL, extra, old_version, renames);
    const bool flushed = fflush(out) == 0;
    prelude->includes = flushed ? size : 0;
    move_includes(all, out);
    const bool failed = !flushed || ferror(out);
    return fclose(out) != 0 || failed || !prelude->text ? SVMX__NO_MEMORY() : SVMX_OK;
}
