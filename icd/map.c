/* A map copies to the shadow, and the unmap of one that writes copies back. */
#include "svm.h"

#include <stdlib.h>

typedef struct mapping {
    icd_work work;
    icd_map map;
    bool opens, copies;
} mapping;

static cl_int run(icd_work *work, cl_event event) {
    const mapping *job = (mapping *)work;
    const icd_map *map = &job->map;
    cl_mem root = work->memories[0]->root;
    cl_int code = CL_SUCCESS;
    ICD_TRY(icd_svm_enter(work));
    if (job->copies)
        code = icd_copy_rows(event->context, job->opens ? map->shadow : map->bytes,
                             job->opens ? map->bytes : map->shadow, map->region);
    root->open_maps[map->writes] += job->opens && code == CL_SUCCESS;
    icd_svm_leave(work);
    return code;
}

static void count_closed(cl_mem memory, const icd_map *map) {
    atomic_int *open = &memory->root->open_maps[map->writes];
    *open -= *open > 0; /* the map may have failed */
}

/* An unmap closes its map even if it fails. */
static void end_unmap(icd_work *work) {
    count_closed(work->memories[0], &((mapping *)work)->map);
}

static cl_int enqueue(const icd_request *request, cl_mem memory, icd_map map, bool opens, bool copies) {
    mapping *job = icd_work_new(sizeof *job, 1, run);
    if (job) {
        *job = (mapping){job->work, map, opens, copies};
        job->work.end = opens ? NULL : end_unmap;
        job->work.memories[0] = icd_hold(memory);
        job->work.slow = copies || icd_svm_may_wait(&job->work);
    }
    return icd_enqueue(request, (icd_work *)job);
}

static void list(cl_mem memory, icd_map *map) {
    pthread_mutex_lock(&icd_lock);
    map->next = memory->maps;
    memory->maps = map;
    memory->root->listed_maps++;
    pthread_mutex_unlock(&icd_lock);
}

cl_int icd_enqueue_map(const icd_request *request, cl_mem memory, cl_map_flags flags, icd_map map) {
    const bool invalidates = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ICD_NEED(invalidates || !(flags & ~(cl_map_flags)(CL_MAP_READ | CL_MAP_WRITE)), CL_INVALID_VALUE);
    ICD_NEED(!(flags & CL_MAP_READ) || !(memory->flags & ICD_NO_READS), CL_INVALID_OPERATION);
    ICD_NEED(!(flags & ~(cl_map_flags)CL_MAP_READ) || !(memory->flags & ICD_NO_WRITES), CL_INVALID_OPERATION);
    icd_map *kept = malloc(sizeof *kept);
    ICD_NEED(kept, CL_OUT_OF_HOST_MEMORY);
    map.writes = flags != CL_MAP_READ;
    *kept = map;
    const cl_int code = enqueue(request, memory, map, true, !invalidates);
    if (code == CL_SUCCESS)
        list(memory, kept);
    else
        free(kept);
    return code;
}

/* Of several maps at one pointer, one that writes goes first, since its bytes must not stay behind. */
static icd_map *take(cl_mem memory, const void *pointer) {
    icd_map **best = NULL;
    pthread_mutex_lock(&icd_lock);
    for (icd_map **place = &memory->maps; *place && !(best && (*best)->writes); place = &(*place)->next)
        best = (*place)->shadow.first == pointer ? place : best;
    icd_map *map = best ? *best : NULL;
    if (map) {
        *best = map->next;
        memory->root->listed_maps--;
    }
    pthread_mutex_unlock(&icd_lock);
    return map;
}

void icd_maps_abandon(cl_mem memory) {
    for (icd_map *map; memory->maps && (map = take(memory, memory->maps->shadow.first)); free(map))
        count_closed(memory, map);
}

cl_int icd_enqueue_unmap(const icd_request *request, cl_mem memory, const void *pointer) {
    icd_map *map = take(memory, pointer);
    ICD_NEED(map, CL_INVALID_VALUE);
    const cl_int code = enqueue(request, memory, *map, false, map->writes);
    if (code == CL_SUCCESS)
        free(map);
    else
        list(memory, map);
    return code;
}

cl_int icd_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *pointer, cl_uint count,
                                   const cl_event *events, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, events, event};
    ICD_TRY(icd_request_check(&request));
    ICD_TRY(icd_check(memory, ICD_MEMORY));
    ICD_NEED(memory->context == queue->context, CL_INVALID_CONTEXT);
    return icd_enqueue_unmap(&request, memory, pointer);
}
