#include "Dialect/Hand/HandOps.h"

namespace mlir::hand {

ParseResult parseTwice(OpAsmParser &parser, IntegerAttr &number) {
  int32_t half;
  if (parser.parseKeyword("twice") || parser.parseInteger(half)) {
    return failure();
  }
  number = parser.getBuilder().getI32IntegerAttr(2 * half);
  return success();
}

void printTwice(OpAsmPrinter &printer, Operation *, IntegerAttr number) {
  printer << "twice " << number.getInt() / 2;
}

} // namespace mlir::hand
