def TTNN_ShapeAttr : TTNN_Attr<"Shape", "shape">;
def TTNN_DeviceComputeKernelConfig : TTNN_Attr<"DeviceComputeKernelConfig", "device_compute_kernel_config">;
