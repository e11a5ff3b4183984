/* Hides the real header from the test that builds the directory alone. */
#error "the directory and the task graph must compile without OpenCL"
