#ifndef TTNN_ATTRS
#define TTNN_ATTRS

def TTNN_ShapeAttr : TTNN_Attr<"Shape", "shape">;
def TTNN_DeviceComputeKernelConfig : TTNN_Attr<"DeviceComputeKernelConfig", "device_compute_kernel_config">;

#endif
