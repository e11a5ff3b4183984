/* A build that never runs. Its parameters tell whether the language has variables; see variables.c. */
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_program_scope_global_variables) || \
    defined(__OPENCL_CPP_VERSION__)
__global int variable;
__constant int constants[] = {2, 3, 5, 7, 11};

__kernel void probe(__global int *out) {
    *out = constants[variable++];
}
#else
__kernel void probe(void) {
}
#endif
