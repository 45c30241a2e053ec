#ifndef TTIR_ATTRS
#define TTIR_ATTRS

// None.

#endif
