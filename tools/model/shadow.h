/* The host model of one buffer: the bytes that the consistency rules promise.
 *
 * Most updates give one result in any order, and are applied at once. Stores, floating-point sums and what a
 * kernel reads in an epoch do not, so the shadow remembers which devices are in each element's epoch, and
 * which of them changed it. Where the rules allow several results, it accepts any of them, and from then on
 * expects the one that it saw. */
#ifndef MODEL_SHADOW_H
#define MODEL_SHADOW_H

#include "program.h"

/* In place of a lane, when svmx chooses the device. */
enum { SHADOW_ANY_LANE = MODEL_LANES };

typedef struct shadow shadow;

/* What the shadows of a context know about conflicts and overflows since its last sync. */
typedef struct shadow_reports {
    unsigned possible, certain; /* A bit for each status. */
} shadow_reports;

/* Starts as zeros. `in_place` says that devices update one copy. Returns NULL if out of memory. */
shadow *shadow_create(size_t size, bool in_place, shadow_reports *reports);
void shadow_destroy(shadow *self);

/* Ends the epochs that an access other than an update ends. It comes before the access's own calls below. */
void shadow_access(shadow *self, size_t offset, size_t size, const model_effect *access);

/* The same for a launch, which also joins or starts the epochs of its updates. `shadows` is NULL for each
 * unused range. */
void shadow_enter(shadow *const shadows[MODEL_RANGES], const model_step *step, unsigned lane);

/* Whether a run of an update could change, in place, what a kernel that is already in its epoch has yet to
 * read. */
bool shadow_races(const shadow *self, size_t offset, const model_effect *update, unsigned lane);

/* Whether shadow_bytes() has the one value that the next read of a range can give. */
bool shadow_is_settled(const shadow *self, size_t offset, size_t size);

/* Says that svmx may have merged the open epochs of a range early. Their rounds stay as they are. */
void shadow_disturb(shadow *self, size_t offset, size_t size);

/* Says that the devices of `lanes` turn to a range. One that last used another may give up replicas that
 * overlap, and so merge the epochs that it is in, and the elements that those replicas end in. With `pieces`,
 * replicas may end anywhere in the range. */
void shadow_turn_to(shadow *self, size_t offset, size_t size, unsigned lanes, bool pieces);

/* Says that a range may or may not have been accessed, so that its rounds may start at any launch. */
void shadow_blur(shadow *self, size_t offset, size_t size);

/* Says that svmx owes a report about a byte. */
void shadow_add_report(shadow *self, size_t at, svmx_status status);

/* Whether a call that hands a range to the user must come with or after a report. Forgets that report. */
bool shadow_take_report(shadow *self, size_t offset, size_t size);

void shadow_set(shadow *self, size_t offset, const unsigned char *bytes, size_t size);
void shadow_copy(shadow *to, size_t to_offset, const shadow *from, size_t from_offset, size_t size);

/* Applies a launch. */
void shadow_launch(shadow *const shadows[MODEL_RANGES], const model_step *step, unsigned lane);

/* Returns how many of `bytes` are wrong, and the index of the first. */
size_t shadow_compare(shadow *self, size_t offset, const unsigned char *bytes, size_t size, size_t *first);

const unsigned char *shadow_bytes(const shadow *self);

#endif
