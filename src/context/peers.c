#include "context/peers.h"

/* Khronos's headers leave this out. It gives the devices whose memory a device can reach. */
enum { DEVICE_P2P_DEVICES_AMD = 0x4089 };

enum { TEST_WORDS = 1024 };

/* The driver takes a buffer to be on the first device of its cl_context. */
static bool can_copy(const svmx__device *device) {
    cl_uint devices = 0;
    return device->hardware.peer_copies &&
           clGetContextInfo(device->cl, CL_CONTEXT_NUM_DEVICES, sizeof devices, &devices, NULL) ==
               CL_SUCCESS &&
           devices == 1;
}

static bool reaches(const svmx__device *device, const svmx__device *other) {
    cl_device_id ids[SVMX__MAX_ON_PLATFORM];
    size_t size = 0;
    if (clGetDeviceInfo(device->hardware.id, DEVICE_P2P_DEVICES_AMD, sizeof ids, ids, &size) != CL_SUCCESS)
        return false;
    for (size_t i = 0; i < size / sizeof(cl_device_id); i++)
        if (ids[i] == other->hardware.id)
            return true;
    return false;
}

static cl_mem buffer_of(const svmx__device *device, cl_uint *words) {
    return clCreateBuffer(device->cl, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, TEST_WORDS * sizeof *words,
                          words, NULL);
}

/* A board or an IOMMU may not pass the traffic of cards that the driver lists. */
static bool copy_arrives(const svmx__device *to, const svmx__device *from) {
    cl_command_queue queue = to->queues[SVMX__UP].handle;
    cl_uint sent[TEST_WORDS];
    cl_uint got[TEST_WORDS] = {0};
    for (cl_uint i = 0; i < TEST_WORDS; i++)
        sent[i] = ~i;
    cl_mem source = buffer_of(from, sent);
    cl_mem target = buffer_of(to, got);
    const bool ran =
        source && target &&
        to->copy_from_peer(queue, source, target, 0, 0, sizeof sent, 0, NULL, NULL) == CL_SUCCESS &&
        clEnqueueReadBuffer(queue, target, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL) == CL_SUCCESS;
    (void)clFinish(queue);
    if (source)
        (void)clReleaseMemObject(source);
    if (target)
        (void)clReleaseMemObject(target);
    return ran && memcmp(sent, got, sizeof sent) == 0;
}

/* Between cards that are no peers, ROCm stages the copy in a buffer that it may never have made. */
static bool are_peers(const svmx__device *to, const svmx__device *from) {
    return from->cl != to->cl && from->copy_from_peer && reaches(to, from) && reaches(from, to) &&
           copy_arrives(to, from);
}

void svmx__peers_find(svmx_context *context) {
    svmx__device *end = context->devices + context->count;
    for (svmx__device *device = context->devices; device < end && context->separate; device++)
        if (can_copy(device))
            device->copy_from_peer = __extension__(svmx__peer_copy) clGetExtensionFunctionAddressForPlatform(
                device->hardware.platform, "clEnqueueCopyBufferP2PAMD");
    for (svmx__device *to = context->devices; to < end; to++)
        for (const svmx__device *from = context->devices; from < end && to->copy_from_peer; from++)
            to->peers |= (uint32_t)are_peers(to, from) << from->index;
}
