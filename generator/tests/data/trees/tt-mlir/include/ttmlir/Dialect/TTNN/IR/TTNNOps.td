#ifndef TTNN_OPS
#define TTNN_OPS

#endif
