// Returns the entries of an integer attribute or of a list of integers.
static llvm::SmallVector<int64_t> getIntegers(Attribute attr) {
  auto widen = [](const llvm::APInt &value, Type type) -> int64_t {
    return type.isUnsignedInteger() ? value.getZExtValue()
                                    : value.getSExtValue();
  };
  llvm::SmallVector<int64_t> values;
  if (auto scalar = mlir::dyn_cast_if_present<IntegerAttr>(attr)) {
    values.push_back(widen(scalar.getValue(), scalar.getType()));
  } else if (auto array = mlir::dyn_cast_if_present<DenseI32ArrayAttr>(attr)) {
    llvm::append_range(values, array.asArrayRef());
  } else if (auto array = mlir::dyn_cast_if_present<DenseI64ArrayAttr>(attr)) {
    llvm::append_range(values, array.asArrayRef());
  } else if (auto dense =
                 mlir::dyn_cast_if_present<DenseIntElementsAttr>(attr)) {
    for (const llvm::APInt &value : dense) {
      values.push_back(widen(value, dense.getElementType()));
    }
  } else if (auto array = mlir::dyn_cast_if_present<ArrayAttr>(attr)) {
    for (Attribute element : array) {
      llvm::append_range(values, getIntegers(element));
    }
  }
  return values;
}

// Returns the value of an integer or floating-point attribute.
static double getNumberValue(Attribute attr) {
  if (auto floatAttr = mlir::dyn_cast<FloatAttr>(attr)) {
    return floatAttr.getValueAsDouble();
  }
  auto intAttr = mlir::cast<IntegerAttr>(attr);
  Type type = intAttr.getType();
  return intAttr.getValue().roundToDouble(!type.isUnsignedInteger() &&
                                          !type.isInteger(1));
}

static double getSplatNumber(ElementsAttr elements) {
  return getNumberValue(elements.getSplatValue<Attribute>());
}

// Returns the elements of a constant, or null for any other value.
static ElementsAttr getConstantElements(Value value) {
  ElementsAttr elements;
  matchPattern(value, m_Constant(&elements));
  return elements;
}

// Truncates towards zero. Values out of range go to the nearest bound.
static int64_t saturateToInteger(double value) {
  constexpr int64_t highest = std::numeric_limits<int64_t>::max();
  constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
  if (std::isnan(value)) {
    return 0;
  }
  if (value >= static_cast<double>(highest)) {
    return highest;
  }
  return static_cast<int64_t>(std::fmax(value, static_cast<double>(lowest)));
}

static llvm::SmallVector<llvm::StringRef>
splitAndTrim(llvm::StringRef text, llvm::StringRef separator) {
  llvm::SmallVector<llvm::StringRef> parts;
  if (separator.empty()) {
    return {text.trim()};
  }
  text.split(parts, separator);
  for (llvm::StringRef &part : parts) {
    part = part.trim();
  }
  return parts;
}

static int64_t getProduct(llvm::ArrayRef<int64_t> values) {
  int64_t product = 1;
  for (int64_t value : values) {
    product *= value;
  }
  return product;
}

static bool hasDuplicates(llvm::ArrayRef<int64_t> values) {
  return llvm::any_of(
      values, [&](int64_t value) { return llvm::count(values, value) > 1; });
}

static bool startsWith(llvm::ArrayRef<int64_t> values,
                       llvm::ArrayRef<int64_t> prefix) {
  return values.take_front(prefix.size()) == prefix;
}

static bool endsWith(llvm::ArrayRef<int64_t> values,
                     llvm::ArrayRef<int64_t> suffix) {
  return values.take_back(suffix.size()) == suffix;
}

// Returns values[start:end], with Python's rules for the bounds.
template <typename T>
static llvm::SmallVector<T> getSublist(llvm::ArrayRef<T> values, int64_t start,
                                       int64_t end) {
  int64_t size = values.size();
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size);
  end = std::clamp<int64_t>(end < 0 ? end + size : end, start, size);
  return llvm::SmallVector<T>(values.slice(start, end - start));
}

static llvm::SmallVector<int64_t>
dropEntries(llvm::ArrayRef<int64_t> values, llvm::ArrayRef<int64_t> positions) {
  llvm::SmallVector<int64_t> kept;
  for (auto [position, value] : llvm::enumerate(values)) {
    if (!llvm::is_contained(positions, static_cast<int64_t>(position))) {
      kept.push_back(value);
    }
  }
  return kept;
}

// Replaces a size of -1 by the one that gives the shape `volume` elements.
static llvm::SmallVector<int64_t> resolveShape(llvm::ArrayRef<int64_t> shape,
                                               int64_t volume) {
  llvm::SmallVector<int64_t> resolved(shape);
  if (auto *open = llvm::find(resolved, -1); open != resolved.end()) {
    int64_t known = -getProduct(shape);
    *open = known == 0 ? 0 : volume / known;
  }
  return resolved;
}

// Returns true if `order` names each axis once. Negative axes count from the
// end.
static bool isAxisPermutation(llvm::ArrayRef<int64_t> order, int64_t rank) {
  return static_cast<int64_t>(order.size()) == rank &&
         llvm::all_of(llvm::seq<int64_t>(0, rank), [&](int64_t axis) {
           return llvm::is_contained(order, axis) ||
                  llvm::is_contained(order, axis - rank);
         });
}

static bool isBroadcastableTo(llvm::ArrayRef<int64_t> from,
                              llvm::ArrayRef<int64_t> to) {
  llvm::SmallVector<int64_t> common;
  return OpTrait::util::getBroadcastedShape(from, to, common) &&
         llvm::equal(common, to);
}

static bool areEqualOffAxis(llvm::ArrayRef<int64_t> lhs,
                            llvm::ArrayRef<int64_t> rhs, int64_t axis) {
  return lhs.take_front(axis) == rhs.take_front(axis) &&
         lhs.drop_front(axis + 1) == rhs.drop_front(axis + 1);
}

// Returns how many elements lie before a bound of a slice, in the direction of
// its step.
static int64_t getSliceStart(int64_t size, int64_t bound, int64_t step) {
  bound = bound < 0 ? bound + size : bound;
  return std::clamp<int64_t>(step < 0 ? size - 1 - bound : bound, 0, size);
}

// Returns the length of [start:end:step], with Python's rules for the bounds.
static int64_t getSliceLength(int64_t size, int64_t start, int64_t end,
                              int64_t step) {
  int64_t span =
      getSliceStart(size, end, step) - getSliceStart(size, start, step);
  return span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
}

// Returns true if the types are equal, or are the signed and signless forms of
// one integer.
static bool holdSameValues(Type lhs, Type rhs) {
  return lhs == rhs ||
         (lhs.isInteger() && rhs.isInteger(lhs.getIntOrFloatBitWidth()) &&
          lhs.isUnsignedInteger() == rhs.isUnsignedInteger());
}

static Type getFloatingPointType(Type type) {
  return mlir::isa<FloatType>(type) ? type
                                    : Float32Type::get(type.getContext());
}

// Returns the element type that holds the values of both. An integer beside a
// float becomes that float.
static Type getCommonElementType(Type lhs, Type rhs) {
  if (lhs == rhs || !lhs.isIntOrFloat() || !rhs.isIntOrFloat()) {
    return lhs;
  }
  auto order = [](Type type) {
    return std::make_pair(mlir::isa<FloatType>(type),
                          type.getIntOrFloatBitWidth());
  };
  if (order(lhs) < order(rhs)) {
    std::swap(lhs, rhs);
  }
  if (mlir::isa<FloatType>(rhs) && order(lhs) == order(rhs)) {
    return Float32Type::get(lhs.getContext());
  }
  if (lhs.isUnsignedInteger() && !rhs.isUnsignedInteger()) {
    return IntegerType::get(lhs.getContext(),
                            std::max(32u, lhs.getIntOrFloatBitWidth()),
                            IntegerType::Signed);
  }
  return lhs;
}

// Returns the values as a constant of rank 1.
static ElementsAttr getListElements(llvm::ArrayRef<double> values, Type type) {
  llvm::SmallVector<Attribute> entries;
  for (double value : values) {
    if (mlir::isa<FloatType>(type)) {
      entries.push_back(FloatAttr::get(type, value));
    } else {
      entries.push_back(IntegerAttr::get(type, saturateToInteger(value)));
    }
  }
  int64_t size = values.size();
  return DenseElementsAttr::get(RankedTensorType::get({size}, type), entries);
}

static double getHighestValue(Type type) {
  if (!type.isInteger()) {
    return std::numeric_limits<double>::infinity();
  }
  int bits = type.getIntOrFloatBitWidth();
  return std::ldexp(1.0,
                    type.isUnsignedInteger() || bits == 1 ? bits : bits - 1) -
         1;
}

static double getLowestValue(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1)
             ? 0
             : -getHighestValue(type) - 1;
}

// Returns the entries of `values`, over and over until there are `count`.
static llvm::SmallVector<int64_t> repeatEntries(llvm::ArrayRef<int64_t> values,
                                                size_t count) {
  llvm::SmallVector<int64_t> repeated;
  for (size_t i = 0; i < count; ++i) {
    repeated.push_back(values[i % values.size()]);
  }
  return repeated;
}
