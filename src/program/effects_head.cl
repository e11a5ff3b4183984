/*
 * Goes before a user's source, in a build that never runs. However the source comes to print, by any include
 * or macro, the preprocessor counts it. Inline assembly may do anything, so it counts too.
 */
#define SVMX__DROP(svmx__x)
#define SVMX__EXPAND(svmx__x) SVMX__DROP(svmx__x)
#define SVMX__TALLY SVMX__EXPAND(__COUNTER__)

#undef printf
#define printf SVMX__TALLY !
#define __builtin_printf printf
#define asm SVMX__TALLY asm
#define __asm SVMX__TALLY __asm
#define __asm__ SVMX__TALLY __asm__

/* With this, a source could set the macros aside unseen. */
#pragma GCC poison push_macro
