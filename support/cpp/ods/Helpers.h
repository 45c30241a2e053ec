#ifndef SUPPORT_HELPERS_H
#define SUPPORT_HELPERS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir {

/// Creates an op by its name. Null attributes are left out.
inline Operation *createOp(OpBuilder &builder, Location loc, StringRef name,
                           TypeRange types, ValueRange operands,
                           ArrayRef<std::pair<StringRef, Attribute>> attrs = {},
                           unsigned numRegions = 0) {
  OperationState state(loc, name, operands, types);
  for (auto [attrName, attr] : attrs) {
    if (attr) {
      state.addAttribute(attrName, attr);
    }
  }
  for (unsigned i = 0; i < numRegions; ++i) {
    state.addRegion();
  }
  return builder.create(state);
}

/// For an op that has no builder with just these arguments.
template <typename OpTy>
inline OpTy createOpAs(OpBuilder &builder, Location loc, TypeRange types,
                       ValueRange operands,
                       ArrayRef<std::pair<StringRef, Attribute>> attrs = {},
                       unsigned numRegions = 0) {
  return mlir::cast<OpTy>(createOp(builder, loc, OpTy::getOperationName(),
                                   types, operands, attrs, numRegions));
}

/// Clones `op` with other operands and attributes. A null attribute is removed.
inline Operation *cloneWith(OpBuilder &builder, Operation *op,
                            ValueRange operands,
                            ArrayRef<std::pair<StringRef, Attribute>> attrs) {
  Operation *clone = op->clone();
  clone->setOperands(operands);
  for (auto [name, attr] : attrs) {
    clone->setInherentAttr(builder.getStringAttr(name), attr);
  }
  return builder.insert(clone);
}

/// Adds a block to `region`, and moves the insertion point into it.
inline Block *startBlock(OpBuilder &builder, Location loc, Region &region,
                         TypeRange types) {
  SmallVector<Location> locations(types.size(), loc);
  return builder.createBlock(&region, region.end(), types, locations);
}

/// Moves the ops of `region` to the insertion point, but for the last, whose
/// operands it returns.
inline SmallVector<Value> inlineRegion(RewriterBase &rewriter, Region *region,
                                       ValueRange arguments) {
  Operation *terminator = &region->front().back();
  rewriter.inlineBlockBefore(&region->front(), rewriter.getInsertionBlock(),
                             rewriter.getInsertionPoint(), arguments);
  SmallVector<Value> operands = terminator->getOperands();
  rewriter.eraseOp(terminator);
  return operands;
}

/// Returns one group of `values`, by the sizes in an attribute of `op`.
inline ValueRange getSegment(Operation *op, StringRef name, ValueRange values,
                             unsigned index) {
  ArrayRef<int32_t> sizes = op->getAttrOfType<DenseI32ArrayAttr>(name);
  for (int32_t size : sizes.take_front(index)) {
    values = values.drop_front(size);
  }
  return values.take_front(sizes[index]);
}

/// Returns the context of a verifier that is given no type and no attribute.
inline MLIRContext *getContextOf(function_ref<InFlightDiagnostic()> emitError) {
  InFlightDiagnostic diag = emitError();
  MLIRContext *context = diag.getUnderlyingDiagnostic()->getLocation().getContext();
  diag.abandon();
  return context;
}

inline Value getFirstValue(ValueRange values) {
  return values.empty() ? Value() : values.front();
}

inline Operation *getLastOp(Region *region) {
  bool isEmpty = region->empty() || region->front().empty();
  return isEmpty ? nullptr : &region->front().back();
}

inline Operation *getOnlyUser(Value value) {
  return value.hasOneUse() ? *value.user_begin() : nullptr;
}

/// Looks in the nearest symbol table, which may be `op` itself.
inline Operation *lookUpSymbol(Operation *op, StringRef name) {
  return SymbolTable::lookupNearestSymbolFrom(
      op, StringAttr::get(op->getContext(), name));
}

/// Takes a null `name` for an attribute that is left out.
inline LogicalResult verifySymbolUse(Operation *op,
                                     SymbolTableCollection &symbols,
                                     FlatSymbolRefAttr name) {
  if (name && !symbols.lookupNearestSymbolFrom(op->getParentOp(), name)) {
    return op->emitOpError("refers to ") << name << ", which is not defined";
  }
  return success();
}

inline LogicalResult verifyCall(Operation *op, SymbolTableCollection &symbols,
                                FlatSymbolRefAttr name) {
  if (failed(verifySymbolUse(op, symbols, name))) {
    return failure();
  }
  auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      op->getParentOp(), name);
  if (!callee) {
    return op->emitOpError("calls ") << name << ", which is not a function";
  }
  if (callee.getFunctionType() != FunctionType::get(op->getContext(),
                                                    op->getOperandTypes(),
                                                    op->getResultTypes())) {
    return op->emitOpError("does not match the type of ") << name;
  }
  return success();
}

inline Operation *castToName(Operation *op, StringRef name) {
  return op && op->getName().getStringRef() == name ? op : nullptr;
}

template <template <typename> class Trait>
inline Operation *castToTrait(Operation *op) {
  return op && op->hasTrait<Trait>() ? op : nullptr;
}

/// Returns null, after an error, if the parameters break a rule of the type or
/// attribute.
template <typename T, typename... Parameters>
inline T makeChecked(MLIRContext *context, Parameters... parameters) {
  auto emit = [&] { return emitError(UnknownLoc::get(context)); };
  return T::getChecked(emit, context, parameters...);
}

/// Returns the shape of a ranked type, with -1 for each dynamic size.
inline SmallVector<int64_t> getSizes(Type type) {
  SmallVector<int64_t> sizes(mlir::cast<ShapedType>(type).getShape());
  llvm::replace(sizes, ShapedType::kDynamic, int64_t(-1));
  if (auto vector = mlir::dyn_cast<VectorType>(type)) {
    for (auto [size, isScalable] : llvm::zip(sizes, vector.getScalableDims())) {
      size = isScalable ? -1 : size;
    }
  }
  return sizes;
}

inline Type getElementOf(Type type) {
  auto complex = mlir::dyn_cast<ComplexType>(type);
  return complex ? complex.getElementType()
                 : mlir::cast<ShapedType>(type).getElementType();
}

/// Returns `element` itself for a type with no shape, and null if there is no
/// such type.
inline Type getWithElement(Type type, Type element) {
  auto shaped = mlir::dyn_cast<ShapedType>(type);
  if (!shaped) {
    return element;
  }
  bool isValid = mlir::isa<VectorType>(type)
                     ? VectorType::isValidElementType(element)
                 : mlir::isa<TensorType>(type)
                     ? TensorType::isValidElementType(element)
                     : BaseMemRefType::isValidElementType(element);
  return isValid ? shaped.clone(element) : Type();
}

/// Takes -1 for a dynamic size. Returns null if there is no such type.
template <typename T>
inline Type getShapedType(SmallVector<int64_t> sizes, Type elementType) {
  llvm::replace(sizes, int64_t(-1), ShapedType::kDynamic);
  bool isValid = T::isValidElementType(elementType) &&
                 llvm::all_of(sizes, [](int64_t size) {
                   return size >= 0 || ShapedType::isDynamic(size);
                 });
  return isValid ? T::get(sizes, elementType) : Type();
}

/// Returns null if `type` cannot hold the value. A signless type takes it as
/// signed or as unsigned.
inline IntegerAttr getIntegerAttr(Type type, int64_t value) {
  if (!type.isIntOrIndex()) {
    return {};
  }
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  bool fitsSigned = !type.isUnsignedInteger() && llvm::isIntN(width, value);
  bool fitsUnsigned =
      !type.isSignedInteger() && value >= 0 && llvm::isUIntN(width, value);
  if (!fitsSigned && !fitsUnsigned) {
    return {};
  }
  return IntegerAttr::get(type, APInt(width, value, fitsSigned));
}

inline TypedAttr getNumberAttr(Type type, int64_t value) {
  if (mlir::isa<FloatType>(type)) {
    return FloatAttr::get(type, static_cast<double>(value));
  }
  return getIntegerAttr(type, value);
}

/// Returns null if a value does not fit.
inline ArrayAttr getIntegerArrayAttr(Type type, ArrayRef<int64_t> values) {
  SmallVector<Attribute> entries;
  for (int64_t value : values) {
    entries.push_back(getIntegerAttr(type, value));
  }
  bool fits = !llvm::is_contained(entries, Attribute());
  return fits ? ArrayAttr::get(type.getContext(), entries) : ArrayAttr();
}

/// Returns null if a value does not fit.
inline DenseI32ArrayAttr getDenseI32ArrayAttr(MLIRContext *context,
                                              ArrayRef<int64_t> values) {
  SmallVector<int32_t> entries;
  for (int64_t value : values) {
    if (!llvm::isInt<32>(value) && !llvm::isUInt<32>(value)) {
      return {};
    }
    entries.push_back(static_cast<int32_t>(value));
  }
  return DenseI32ArrayAttr::get(context, entries);
}

inline int64_t getIntegerValue(IntegerAttr attr) {
  Type type = attr.getType();
  bool isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
  return isUnsigned ? attr.getValue().getZExtValue()
                    : attr.getValue().getSExtValue();
}

/// Returns all properties of an op that is being parsed or built, which may
/// still have some of them among its attributes.
template <typename OpTy>
inline typename OpTy::Properties gatherProperties(MLIRContext *context,
                                                  DictionaryAttr attributes,
                                                  OpaqueProperties given) {
  typename OpTy::Properties properties;
  if (given) {
    properties = *given.as<typename OpTy::Properties *>();
  }
  if (attributes) {
    for (NamedAttribute attr : attributes) {
      OpTy::setInherentAttr(properties, attr.getName(), attr.getValue());
    }
  }
  OperationName name(OpTy::getOperationName(), context);
  OpTy::populateDefaultProperties(name, properties);
  return properties;
}

} // namespace mlir

#endif // SUPPORT_HELPERS_H
