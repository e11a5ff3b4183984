/* Calls the user's merge. It follows their source and its macros, so it has no other name that is not
 * reserved. */

typedef svmx__grain
    svmx__element_must_have_element_size_bytes[sizeof(element) == sizeof(svmx__unit) ? 1 : -1];

svmx__unit svmx__custom(svmx__unit svmx__sum, svmx__unit svmx__next, svmx__unit svmx__start) {
    union {
        svmx__unit svmx__bits;
        element svmx__value;
    } svmx__a = {svmx__sum}, svmx__b = {svmx__next}, svmx__c = {svmx__start};
    svmx__a.svmx__value = merge(svmx__a.svmx__value, svmx__b.svmx__value, svmx__c.svmx__value);
    return svmx__a.svmx__bits;
}
