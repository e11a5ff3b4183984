/* Copies one device's records to their place in a list. `ledger` is a svmx__ledger, after the tally. */

#define PLACE(unit)                                                                                         \
    kernel void svmx_place_##unit(global unit *list, global const unit *records, global const uint *ledger, \
                                  ulong units_in_record, uint capacity) {                                   \
        const ulong first = ledger[1] * units_in_record;                                                    \
        const ulong units = min(ledger[0], sub_sat(capacity, ledger[1])) * units_in_record;                 \
        for (ulong i = get_global_id(0); i < units; i += get_global_size(0))                                \
            list[first + i] = records[i];                                                                   \
    }

PLACE(uchar)
PLACE(uint)
