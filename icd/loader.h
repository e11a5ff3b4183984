/* A second instance of the ICD loader, which has the real drivers, while the program's has only svmx. */
#ifndef ICD_LOADER_H
#define ICD_LOADER_H

typedef void (*icd_function)(void);

/* Call it once. Gives NULL, or why it failed. */
const char *icd_loader_open(void);

icd_function icd_loader_function(const char *name);

#endif
