const Names TTNNWorkarounds::enabledOpsForWorkaroundWithOptimizer = {
    ttnn::SparseMatmulOp::getOperationName(),
};
