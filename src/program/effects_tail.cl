/*
 * Goes after that source, and gives the verdict as a kernel's number of parameters: see effects.c. Only a
 * `printf` that is still ours counts 1 here.
 */
#if defined(printf) && defined(__builtin_printf) && defined(asm) && defined(__asm) && defined(__asm__)
#if (printf 0) && __COUNTER__ == 1
#define SVMX__SILENT
#endif
#endif

#ifndef SVMX__SILENT
__kernel void svmx__verdict(void) {
}
#elif __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_program_scope_global_variables) || \
    defined(__OPENCL_CPP_VERSION__)
__global int svmx__variable;

__kernel void svmx__verdict(__global int *svmx__old, int svmx__new) {
    *svmx__old = svmx__variable;
    svmx__variable = svmx__new;
}
#else
__kernel void svmx__verdict(int svmx__unused) {
}
#endif
