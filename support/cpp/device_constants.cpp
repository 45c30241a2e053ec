// Returns the elements of a constant, or only the one that it repeats.
static ElementsAttr getConstantElements(Value value) {
  Type type = getElementTypeOrSelf(value);
  if (auto constant = value.getDefiningOp<ttnn::ConstantOp>()) {
    return constant.getValue();
  }
  if (!type.isIntOrFloat()) {
    return nullptr;
  }
  if (auto full = value.getDefiningOp<ttnn::FullOp>()) {
    if (auto number = mlir::dyn_cast<FloatAttr>(full.getFillValue())) {
      return getListElements({number.getValueAsDouble()}, type);
    }
    double number = mlir::cast<IntegerAttr>(full.getFillValue()).getInt();
    return getListElements({number}, type);
  }
  if (value.getDefiningOp<ttnn::ZerosOp>()) {
    return getListElements({0.0}, type);
  }
  if (value.getDefiningOp<ttnn::OnesOp>()) {
    return getListElements({1.0}, type);
  }
  return nullptr;
}
