#pragma once

#include "ttcore-dialect-decls.inc"
#include "ttcore-dialect-defs.inc"
#define GET_OP_CLASSES
#include "ttcore-op-decls.inc"
#define GET_OP_CLASSES
#include "ttcore-op-defs.inc"

void mlir::tt::ttcore::TTCoreDialect::initialize() { addOperations<CompositeOp>(); }
