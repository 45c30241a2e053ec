#include "ttnn/tensor/tensor.hpp"
