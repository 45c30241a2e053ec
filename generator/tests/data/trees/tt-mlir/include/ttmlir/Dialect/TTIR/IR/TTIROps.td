#ifndef TTIR_OPS
#define TTIR_OPS

#endif
