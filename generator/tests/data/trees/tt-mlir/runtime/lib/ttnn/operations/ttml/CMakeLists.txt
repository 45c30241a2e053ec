add_library(TTRuntimeTTMLOps STATIC
)
