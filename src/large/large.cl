/* SVMX_LARGE and SVMX_AT. */
