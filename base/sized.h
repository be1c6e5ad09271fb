/* Copies to and from public structs, which may come from an older or a newer header. */
#ifndef BASE_SIZED_H
#define BASE_SIZED_H

#include "base/diagnosis.h"

BEGIN_C_DECLARATIONS

/* Fills `ours` from the caller's struct, with defaults for NULL and for fields that it lacks. */
bool sized_read(void *ours, size_t our_size, const void *theirs, const char *name, diagnosis *why);
/* The same for a struct whose second field is reserved. */
bool sized_read_reserving(void *ours, size_t our_size, const void *theirs, const char *name,
                          diagnosis *why);
/* Fills as much of the caller's struct as it has, and keeps its size. False if there is none. */
bool sized_write(void *theirs, const void *ours, size_t our_size);
/* Item `index` of a caller's array, whose first item gives the spacing. */
const void *sized_item(const void *array, size_t index);
/* Fills the caller's report, which may be NULL, and returns the status. */
gpuj2k_status diagnosis_report(const diagnosis *why, gpuj2k_backend backend, uint64_t bytes,
                               gpuj2k_report *report);

END_C_DECLARATIONS
#endif
