#ifndef SUPPORT_OPAQUEDIALECT_H
#define SUPPORT_OPAQUEDIALECT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/DialectImplementation.h"

namespace mlir {

/// Stands for a dialect that this project does not define, and keeps its ops,
/// types and attributes as they are written.
template <typename Derived>
class OpaqueDialect : public Dialect {
public:
  explicit OpaqueDialect(MLIRContext *context)
      : Dialect(Derived::getDialectNamespace(), context,
                TypeID::get<Derived>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }

  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override {
    return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec(),
                           type ? type : NoneType::get(getContext()));
  }
};

} // namespace mlir

#endif // SUPPORT_OPAQUEDIALECT_H
