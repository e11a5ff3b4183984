/* Finds devices. */
#ifndef SVMX_PLATFORM_DISCOVER_H
#define SVMX_PLATFORM_DISCOVER_H

#include "platform/hardware.h"

enum { SVMX__MAX_PLATFORMS = 32, SVMX__MAX_ON_PLATFORM = 128, SVMX__LEFT_OUT_SIZE = 4096 };

typedef struct svmx__platforms {
    cl_platform_id ids[SVMX__MAX_PLATFORMS];
    cl_uint count;
} svmx__platforms;

typedef struct svmx__listing {
    cl_device_id ids[SVMX__MAX_ON_PLATFORM];
    cl_uint count;
} svmx__listing;

typedef struct svmx__selection {
    cl_device_id ids[SVMX_MAX_DEVICES];
    unsigned count;
    char left_out[SVMX__LEFT_OUT_SIZE]; /* a line for each device that the default passed over */
} svmx__selection;

/* Finds the devices that SVMX_DEVICES names, or the default ones for NULL. */
svmx_status svmx__discover(const char *text, svmx__selection *selection);

/* Sets the numbers that name a device in SVMX_DEVICES. A sub-device takes its root's. */
svmx_status svmx__discover_indices(svmx__hardware *hardware);

svmx_status svmx__list_devices(cl_platform_id platform, cl_device_type type, svmx__listing *list);
svmx_status svmx__select(svmx__selection *selection, cl_device_id id);
svmx_status svmx__select_default(const svmx__platforms *all, svmx__selection *selection);

#endif
