#ifndef TTIR_ENUMS
#define TTIR_ENUMS

#endif
