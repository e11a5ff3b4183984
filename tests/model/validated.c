/* Linking this in makes the model's runner call the library's validator. */
#include "access/validate.h"
#include "model/run.h"

__attribute__((constructor)) static void install(void) {
    model_validate = svmx__validate;
}
