set(TTNN_OPS_SRCS
  ${CMAKE_CURRENT_SOURCE_DIR}/utils/utils.cpp
)
