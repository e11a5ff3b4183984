/*
 * A child's input and output are files in memory. With pipes, a write could raise SIGPIPE, and a fork() on
 * another thread could hold an end open.
 */
#include "os/process.h"

#include "config.h"
#include "os/file.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_NANOSECONDS = 500000 };

static int name_if_ours(struct dl_phdr_info *object, size_t size, void *name) {
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)name_if_ours - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            *(const char **)name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
            return 1;
        }
    }
    return 0;
}

bool svmx__own_file(char path[PATH_MAX]) {
    const char *name;
    return dl_iterate_phdr(name_if_ours, &name) && realpath(name, path);
}

static bool examine(const char *path, svmx__executable *found, struct stat *status) {
    if (!realpath(path, found->path) || stat(found->path, status) != 0 || !S_ISREG(status->st_mode))
        return false;
    found->stamp[0] = (uint64_t)status->st_size;
    found->stamp[1] = (uint64_t)status->st_ctim.tv_sec;
    found->stamp[2] = (uint64_t)status->st_ctim.tv_nsec;
    return access(found->path, X_OK) == 0;
}

bool svmx__executable_at(const char *path, svmx__executable *found) {
    struct stat status;
    return examine(path, found, &status);
}

static bool is_trusted(const struct stat *file, const struct stat *own) {
    return file->st_uid == 0 || file->st_uid == geteuid() || file->st_uid == own->st_uid;
}

bool svmx__executable_near(const char *path, const char *own, svmx__executable *found) {
    struct stat ours;
    struct stat link;
    struct stat target;
    return !getauxval(AT_SECURE) && lstat(path, &link) == 0 && stat(own, &ours) == 0 &&
           is_trusted(&link, &ours) && examine(path, found, &target) && is_trusted(&target, &ours);
}

/* The descriptor is none of the standard three, which the program may have closed. */
static int memory_file(int *file) {
    const int first = memfd_create("svmx", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (first < 0)
        return errno;
    *file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int error = *file < 0 ? errno : 0;
    close(first);
    return error;
}

static int make_input(const char *const *pieces, int *file) {
    int error = memory_file(file);
    for (svmx__range range = {0}; *pieces && !error; pieces++) {
        range = (svmx__range){range.end, range.end + strlen(*pieces)};
        error = range.end > svmx__file_size_limit() ? EFBIG : svmx__file_write(*file, range, *pieces);
    }
    return error;
}

/* It takes memory only where it is written, and cannot grow. */
static int make_output(size_t size, int *file) {
    int error = memory_file(file);
    error = error ? error : svmx__file_resize(*file, size);
    return error || fcntl(*file, F_ADD_SEALS, F_SEAL_GROW) == 0 ? error : errno;
}

/* Others would preload a sanitizer, or give a compiler options and headers that we do not know of. */
static void choose_environment(char *chosen[4]) {
    static const char *const names[] = {"PATH", "LD_LIBRARY_PATH", "TMPDIR"};
    for (size_t i = 0; i < SVMX__COUNT(names); i++) {
        char *value = secure_getenv(names[i]);
        if (value)
            *chosen++ = value - strlen(names[i]) - 1;
    }
    *chosen = NULL;
}

/* The child leads a group, so that its own children can be killed with it. */
static int spawn(const char *const *arguments, int input, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    char *environment[4];
    choose_environment(environment);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    error =
        error ? error : posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
#if SVMX__HAS_CLOSEFROM
    error = error ? error : posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
    error = error ? error
                  : posix_spawn(child, arguments[0], &actions, &attributes, svmx__unconst(arguments),
                                environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static size_t written_to(int output) {
    const off_t offset = lseek(output, 0, SEEK_CUR);
    return offset > 0 ? (size_t)offset : 0;
}

/*
 * If the program ignores SIGCHLD or reaps every child, ours just vanishes, and its number is free again. So
 * it is killed only just after it was seen to be there.
 */
static svmx__outcome await(const svmx__command_line *command, pid_t child, int output, size_t limit) {
    const uint64_t deadline = svmx__now() + command->time_limit;
    siginfo_t info = {0};
    bool there;
    bool late = false;
    while ((there = waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0) && !info.si_pid) {
        late = svmx__now() >= deadline || atomic_load(command->cancelled);
        if (late || written_to(output) > limit)
            break;
        svmx__sleep(POLL_NANOSECONDS);
    }
    if (there) {
        kill(-child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (late || written_to(output) > limit)
        return (svmx__outcome){late ? SVMX__TOO_SLOW : SVMX__TOO_WORDY};
    if (!there)
        return (svmx__outcome){SVMX__EXITED};
    return (svmx__outcome){info.si_code == CLD_EXITED ? SVMX__EXITED : SVMX__SIGNALLED, info.si_status};
}

svmx__outcome svmx__run(const svmx__command_line *command) {
    /* A write that does not fit may fail as a whole, so the file has room to show that the limit was passed.
     */
    const size_t room = svmx__min(2 * command->output_limit, svmx__file_size_limit());
    int input = -1;
    int output = -1;
    pid_t child;
    int error = make_input(command->input, &input);
    error = error ? error : make_output(room, &output);
    error = error ? error : spawn(command->arguments, input, output, &child);
    svmx__outcome outcome =
        error ? (svmx__outcome){SVMX__NOT_STARTED, error} : await(command, child, output, room / 2);
    if (outcome.end == SVMX__EXITED) {
        const svmx__range all = {0, written_to(output)};
        outcome.output = calloc(all.end + 1, 1);
        if (outcome.output)
            (void)svmx__file_read(output, all, outcome.output, &outcome.size);
    }
    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    return outcome;
}
