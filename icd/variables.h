/* How svmx-run tells the platform what to do. Children of the program inherit it all. */
#ifndef ICD_VARIABLES_H
#define ICD_VARIABLES_H

#define ICD_MODE "SVMX_RUN"          /* "one" or "each" */
#define ICD_SPLIT "SVMX_RUN_SPLIT"   /* "auto", "always" or "never" */
#define ICD_REPORT "SVMX_RUN_REPORT" /* "text" or "json"; or unset */

/* What ICD loaders read. svmx-run moves each to ICD_SAVED and its name, for the private loader. */
#define ICD_SAVED "SVMX_RUN_"
#define ICD_LOADER_VARIABLES \
    "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OCL_ICD_DEFAULT_PLATFORM", "OPENCL_LAYERS"

#endif
