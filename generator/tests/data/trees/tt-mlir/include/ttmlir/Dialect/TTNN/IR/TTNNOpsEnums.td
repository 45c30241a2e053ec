#ifndef TTNN_ENUMS
#define TTNN_ENUMS

#endif
