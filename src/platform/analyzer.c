#include "platform/analyzer.h"

#include "config.h"
#include "os/system.h"

/* The tool stops itself after 10, and can then say more. */
enum { SECONDS = 15 };

static bool join(char path[PATH_MAX], const char *folder, size_t length, const char *name) {
    return length < PATH_MAX && snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folder, name) < PATH_MAX;
}

/* In the build tree that holds svmx, or in the prefix that does, wherever those have been moved. */
static bool find_nearby(svmx__executable *tool) {
    char own[PATH_MAX];
    char path[PATH_MAX];
    if (!svmx__own_file(own))
        return false;
    for (size_t i = strlen(own); i-- > 0;)
        if (own[i] == '/' && join(path, own, i, SVMX__ANALYZER_FROM_BUILD_ROOT) &&
            svmx__executable_near(path, own, tool))
            return true;
    return join(path, own, (size_t)(strrchr(own, '/') - own), SVMX__ANALYZER_FROM_LIBDIR) &&
           svmx__executable_near(path, own, tool);
}

/* Never in the working directory. */
static bool find_in_path(svmx__executable *tool) {
    char path[PATH_MAX];
    for (const char *at = svmx__environment("PATH"); at && *at; at += *at == ':') {
        const size_t length = strcspn(at, ":");
        if (*at == '/' && join(path, at, length, "svmx-analyze") && svmx__executable_at(path, tool))
            return true;
        at += length;
    }
    return false;
}

static void find_tool(const svmx__path_setting *setting, svmx__analyzer *analyzer) {
    svmx__executable *tool = &analyzer->tool;
    char *missing = analyzer->missing;
    const size_t room = sizeof analyzer->missing;
    if (setting->off)
        (void)snprintf(missing, room, "SVMX_ANALYZE is off");
    else if (*setting->path && !svmx__executable_at(setting->path, tool))
        (void)snprintf(missing, room, "SVMX_ANALYZE names %.300s, which is no program", setting->path);
    else if (!*setting->path && !find_nearby(tool) && !svmx__executable_at(SVMX__ANALYZER_INSTALLED, tool) &&
             !find_in_path(tool))
        (void)snprintf(missing, room, "svmx-analyze is not with the library, at %.300s or in PATH%s",
                       SVMX__ANALYZER_INSTALLED,
                       SVMX__ANALYZER_IS_BUILT
                           ? ""
                           : "; this build left it out, as it does without clang and LLVM's headers");
    if (*missing)
        *tool->path = '\0';
}

static bool find_cache(const svmx__path_setting *setting, char cache[PATH_MAX]) {
    const char *caches = svmx__environment("XDG_CACHE_HOME");
    const char *home = svmx__environment("HOME");
    char here[PATH_MAX];
    if (*setting->path == '/')
        return join(cache, "", 0, setting->path + 1);
    if (*setting->path)
        return *svmx__absolute_path(".", here) == '/' && join(cache, here, strlen(here), setting->path);
    if (caches && *caches == '/')
        return join(cache, caches, strlen(caches), "svmx");
    return home && *home == '/' && join(cache, home, strlen(home), ".cache/svmx");
}

void svmx__analyzer_find(const svmx__path_setting *tool, const svmx__path_setting *cache,
                         svmx__analyzer *analyzer) {
    *analyzer = (svmx__analyzer){.seconds = SECONDS};
    find_tool(tool, analyzer);
    if (cache->off || !find_cache(cache, analyzer->cache))
        *analyzer->cache = '\0';
}
