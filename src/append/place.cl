/* Copies one device's records to their place in the list. `ledger` is a svmx__ledger, after the tally. */

#define PLACE(unit)                                                                                         \
    kernel void svmx_place_##unit(global unit *list, global const unit *records, global const uint *ledger, \
                                  ulong units_in_record) {                                                  \
        const ulong first = ledger[1] * units_in_record;                                                    \
        const ulong units = ledger[2] * units_in_record;                                                    \
        for (ulong i = get_global_id(0); i < units; i += get_global_size(0))                                \
            list[first + i] = records[i];                                                                   \
    }

PLACE(uchar)
PLACE(uint)
