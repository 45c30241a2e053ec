// Returns the type of a tiled tensor that is interleaved in DRAM.
static RankedTensorType getDeviceTensorType(llvm::ArrayRef<int64_t> shape,
                                            Type elementType) {
  ttnn::TTNNLayoutAttr layout =
      ttnn::TTNNLayoutAttr::Builder(elementType.getContext(), shape,
                                    ttcore::TileType::get(elementType))
          .build();
  return RankedTensorType::get(shape, elementType, layout);
}

// Returns nothing if `elementType` is supported. Otherwise returns the first
// supported type that holds its values, or else the nearest.
static TensorDataTypeWorkaround
getDataTypeWorkaround(Type elementType,
                      llvm::ArrayRef<ttcore::DataType> supported) {
  std::optional<ttcore::DataType> current =
      ttcore::elementTypeToDataTypeImpl(elementType);
  if (!current || !elementType.isIntOrFloat() ||
      llvm::is_contained(supported, *current)) {
    return std::nullopt;
  }
  TensorDataTypeWorkaround nearest;
  int bestScore = -1;
  for (ttcore::DataType dataType : supported) {
    Type type =
        ttcore::dataTypeToElementType(elementType.getContext(), dataType);
    int score = type.getIntOrFloatBitWidth();
    if (type.isInteger() == elementType.isInteger()) {
      if (getCommonElementType(type, elementType) == type) {
        return dataType;
      }
      score = std::numeric_limits<int>::max();
    }
    if (score > bestScore) {
      bestScore = score;
      nearest = dataType;
    }
  }
  return nearest;
}

// Frontends write a number as a scalar, or as a tensor of one element. Returns
// the scalar, or null.
static Attribute getScalarAttr(Attribute attr) {
  if (auto elements = mlir::dyn_cast_if_present<DenseElementsAttr>(attr);
      elements && elements.getNumElements() == 1) {
    attr = elements.getSplatValue<Attribute>();
  }
  return mlir::isa_and_present<IntegerAttr, FloatAttr>(attr) ? attr
                                                             : Attribute();
}

static Value getDeviceValue(OpBuilder &builder) {
  IRRewriter rewriter(builder);
  return ttnn::utils::getOrInsertDevice(rewriter, builder.getInsertionBlock());
}

// Integers are signed on the device, and signless in hoisted code.
static Type getInt32Type(OpBuilder &builder) {
  Operation *parent = builder.getInsertionBlock()->getParentOp();
  if (parent->getParentOfType<ttcore::CPUModuleOp>()) {
    return builder.getI32Type();
  }
  return builder.getIntegerType(32, /*isSigned=*/true);
}

static Type getUInt32Type(OpBuilder &builder) {
  Type type = getInt32Type(builder);
  return type.isSignlessInteger()
             ? type
             : builder.getIntegerType(32, /*isSigned=*/false);
}

// Returns the rows and columns of the mesh that `op` runs on.
static llvm::SmallVector<int64_t> getMeshSizes(Operation *op) {
  llvm::SmallVector<int64_t> sizes(ttcore::lookupDevice(op).getMeshShape());
  sizes.resize(2, 1);
  return sizes;
}

// Returns an attribute that a frontend has given a custom call, or null.
static Attribute getCustomCallAttr(Operation *op, llvm::StringRef name) {
  for (const char *key : {"mhlo.frontend_attributes", "mhlo.attributes"}) {
    auto attrs = op->getAttrOfType<DictionaryAttr>(key);
    if (attrs && attrs.contains(name)) {
      return attrs.get(name);
    }
  }
  return {};
}

// Frontend attributes are all strings. Returns the number or the bool that one
// spells, and any other attribute as it is.
static Attribute getSpelledAttr(Attribute attr) {
  auto spelled = mlir::dyn_cast_if_present<StringAttr>(attr);
  if (!spelled) {
    return attr;
  }
  Builder builder(attr.getContext());
  llvm::StringRef text = spelled.getValue();
  if (text.equals_insensitive("true") || text.equals_insensitive("false")) {
    return builder.getBoolAttr(text.equals_insensitive("true"));
  }
  if (int64_t integer; !text.getAsInteger(10, integer)) {
    return builder.getI64IntegerAttr(integer);
  }
  if (double number; !text.getAsDouble(number)) {
    return builder.getF64FloatAttr(number);
  }
  return attr;
}

static RankedTensorType getInterleavedType(llvm::ArrayRef<int64_t> shape,
                                           Type elementType, Layout layout,
                                           BufferType bufferType) {
  MLIRContext *context = elementType.getContext();
  Type stored =
      layout == Layout::Tile ? ttcore::TileType::get(elementType) : elementType;
  llvm::SmallVector<int64_t> cores = OpModelFixture::GetPhysicalGridSize();
  llvm::SmallVector<int64_t> oneCore = {1, 1};
  TTNNLayoutAttr encoding =
      TTNNLayoutAttr::Builder(context, shape, stored)
          .setBufferType(bufferType)
          .setMemoryLayout(TensorMemoryLayoutAttr::get(
              context, TensorMemoryLayout::Interleaved))
          .setGridShape(bufferType == BufferType::L1 ? cores : oneCore)
          .buildWithCanonicalCorePlacement(
              test_utils::getFakeDeviceAttr(context, cores));
  return RankedTensorType::get(shape, elementType, encoding);
}

static Value createOnesOfType(OpBuilder &builder, RankedTensorType type) {
  return builder.create<OnesOp>(
      builder.getUnknownLoc(), type, /*device=*/nullptr,
      ShapeAttr::get(builder.getContext(), type.getShape()));
}

static ttnn::LayoutAttr getPageLayoutAttr(RankedTensorType type) {
  auto layout = mlir::cast<ttnn::TTNNLayoutAttr>(type.getEncoding());
  return ttnn::LayoutAttr::get(type.getContext(), layout.getLayout());
}

// Returns whether a frontend has written `attr`, in any form, as true.
static bool isFlagSet(Attribute attr) {
  auto flag = mlir::dyn_cast_if_present<IntegerAttr>(attr ? getScalarAttr(attr)
                                                          : attr);
  return flag && flag.getValue().getBoolValue();
}

// Returns a copy of `value` for an op to overwrite. The distinct attribute keeps
// CSE from merging two copies.
static Value buildCopy(OpBuilder &builder, Location loc, Value value) {
  auto copy = builder.create<ttnn::AssignOp>(loc, value.getType(), value);
  copy->setAttr("copy", DistinctAttr::create(builder.getUnitAttr()));
  return copy;
}

// Returns whether a workaround would convert an operand that `op` changes. The
// write would then reach only the converted tensor.
static bool convertsWrittenOperand(ttnn::wa::TTNNWorkaroundInterface op) {
  ttnn::wa::TTNNOperandsWorkarounds workarounds = op.getOperandsWorkarounds();
  for (auto [operand, workaround] : llvm::zip(
           op->getOperands(), workarounds.getInputOperandWorkarounds())) {
    if (!hasEffect<MemoryEffects::Write>(op, operand)) {
      continue;
    }
    auto layout = ttnn::utils::getLayoutAttrFromTensor(
        mlir::cast<RankedTensorType>(operand.getType()));
    if (ttnn::wa::applyWorkarounds(workaround, layout).isModified()) {
      return true;
    }
  }
  return false;
}

// Returns `value` with the layout of `type`.
static Value buildToLayout(OpBuilder &builder, Location loc, Value value,
                           Type type) {
  if (value.getType() == type) {
    return value;
  }
  Value output = builder.create<ttir::EmptyOp>(loc, type);
  return builder.create<ttir::ToLayoutOp>(loc, value, output)->getResult(0);
}
