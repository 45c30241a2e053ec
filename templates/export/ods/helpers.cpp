// Creates an op by its name. Null attributes are left out.
static Operation *createOp(OpBuilder &builder, Location loc, StringRef name,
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

// Clones `op` with other operands and attributes. A null attribute is removed.
static Operation *cloneWith(OpBuilder &builder, Operation *op,
                            ValueRange operands,
                            ArrayRef<std::pair<StringRef, Attribute>> attrs) {
  Operation *clone = op->clone();
  clone->setOperands(operands);
  for (auto [name, attr] : attrs) {
    clone->setInherentAttr(builder.getStringAttr(name), attr);
  }
  return builder.insert(clone);
}

// Adds a block to `region`, and moves the insertion point into it.
static Block *startBlock(OpBuilder &builder, Location loc, Region &region,
                         TypeRange types) {
  SmallVector<Location> locations(types.size(), loc);
  return builder.createBlock(&region, region.end(), types, locations);
}

// Moves the ops of `region` to the insertion point, but for the last, whose
// operands it returns.
static SmallVector<Value> inlineRegion(RewriterBase &rewriter, Region *region,
                                       ValueRange arguments) {
  Operation *terminator = &region->front().back();
  rewriter.inlineBlockBefore(&region->front(), rewriter.getInsertionBlock(),
                             rewriter.getInsertionPoint(), arguments);
  SmallVector<Value> operands = terminator->getOperands();
  rewriter.eraseOp(terminator);
  return operands;
}

// Returns one group of `values`, by the sizes in an attribute of `op`.
static ValueRange getSegment(Operation *op, StringRef name, ValueRange values,
                             unsigned index) {
  ArrayRef<int32_t> sizes = op->getAttrOfType<DenseI32ArrayAttr>(name);
  for (int32_t size : sizes.take_front(index)) {
    values = values.drop_front(size);
  }
  return values.take_front(sizes[index]);
}

// Returns the context of a verifier that is given no type and no attribute.
static MLIRContext *getContextOf(function_ref<InFlightDiagnostic()> emitError) {
  InFlightDiagnostic diag = emitError();
  MLIRContext *context = diag.getUnderlyingDiagnostic()->getLocation().getContext();
  diag.abandon();
  return context;
}

static Value getFirstValue(ValueRange values) {
  return values.empty() ? Value() : values.front();
}

static Operation *getLastOp(Region *region) {
  bool isEmpty = region->empty() || region->front().empty();
  return isEmpty ? nullptr : &region->front().back();
}

static Operation *getOnlyUser(Value value) {
  return value.hasOneUse() ? *value.user_begin() : nullptr;
}

// Looks in the nearest symbol table, which may be `op` itself.
static Operation *lookUpSymbol(Operation *op, StringRef name) {
  return SymbolTable::lookupNearestSymbolFrom(
      op, StringAttr::get(op->getContext(), name));
}

static Operation *castToName(Operation *op, StringRef name) {
  return op && op->getName().getStringRef() == name ? op : nullptr;
}

template <template <typename> class Trait>
static Operation *castToTrait(Operation *op) {
  return op && op->hasTrait<Trait>() ? op : nullptr;
}

// Returns the shape of a ranked type, with -1 for each dynamic size.
static SmallVector<int64_t> getSizes(Type type) {
  SmallVector<int64_t> sizes(mlir::cast<ShapedType>(type).getShape());
  llvm::replace(sizes, ShapedType::kDynamic, int64_t(-1));
  return sizes;
}

// Takes -1 for a dynamic size. Returns null if there is no such type.
template <typename T>
static Type getShapedType(SmallVector<int64_t> sizes, Type elementType) {
  llvm::replace(sizes, int64_t(-1), ShapedType::kDynamic);
  bool isValid = T::isValidElementType(elementType) &&
                 llvm::all_of(sizes, [](int64_t size) {
                   return size >= 0 || ShapedType::isDynamic(size);
                 });
  return isValid ? T::get(sizes, elementType) : Type();
}

// Returns null if `type` cannot hold the value. A signless type takes it as
// signed or as unsigned.
static IntegerAttr getIntegerAttr(Type type, int64_t value) {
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

static Attribute getNumberAttr(Type type, int64_t value) {
  if (mlir::isa<FloatType>(type)) {
    return FloatAttr::get(type, static_cast<double>(value));
  }
  return getIntegerAttr(type, value);
}

// Returns null if a value does not fit.
static ArrayAttr getIntegerArrayAttr(Type type, ArrayRef<int64_t> values) {
  SmallVector<Attribute> entries;
  for (int64_t value : values) {
    entries.push_back(getIntegerAttr(type, value));
  }
  bool fits = !llvm::is_contained(entries, Attribute());
  return fits ? ArrayAttr::get(type.getContext(), entries) : ArrayAttr();
}

// Returns null if a value does not fit.
static DenseI32ArrayAttr getDenseI32ArrayAttr(MLIRContext *context,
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

static int64_t getIntegerValue(IntegerAttr attr) {
  Type type = attr.getType();
  bool isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
  return isUnsigned ? attr.getValue().getZExtValue()
                    : attr.getValue().getSExtValue();
}

// Returns all properties of an op that is being parsed or built, which may
// still have some of them among its attributes.
template <typename OpTy>
static typename OpTy::Properties gatherProperties(MLIRContext *context,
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

// Applies the patterns top down, without folding. Fails if one reports an
// error, or if they never settle.
static LogicalResult applyUntilSettled(Operation *root,
                                       RewritePatternSet &&patterns) {
  struct Log : RewriterBase::Listener {
    void notifyPatternEnd(const Pattern &pattern,
                          LogicalResult status) override {
      if (succeeded(status)) {
        applied.push_back(pattern.getDebugName());
      }
    }
    SmallVector<StringRef> applied;
  } log;
  std::atomic<bool> hasFailed = false;
  ScopedDiagnosticHandler handler(root->getContext(), [&](Diagnostic &diag) {
    hasFailed = hasFailed || diag.getSeverity() == DiagnosticSeverity::Error;
    return failure();
  });

  size_t limit = 1000;
  root->walk([&](Operation *op) { limit += op == root ? 0 : 100; });
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .enableFolding(false)
      .enableConstantCSE(false)
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      .setMaxIterations(1)
      .setListener(&log);
  FrozenRewritePatternSet frozen(std::move(patterns));
  for (bool hasChanged = true; hasChanged && !hasFailed;) {
    config.setMaxNumRewrites(limit + 1 - log.applied.size());
    (void)applyPatternsGreedily(root, frozen, config, &hasChanged);
    if (log.applied.size() > limit) {
      std::set<StringRef> names(log.applied.begin() + limit / 2,
                                log.applied.end());
      return mlir::emitError(root->getLoc(), "patterns never settle: ")
             << llvm::join(names, ", ");
    }
  }
  return failure(hasFailed);
}

// Converts the ops inside `root`, without folding. Fails if a pattern reports
// an error.
static LogicalResult convertInside(Operation *root,
                                   const ConversionTarget &target,
                                   RewritePatternSet &&patterns, bool isFull) {
  std::atomic<bool> hasFailed = false;
  ScopedDiagnosticHandler handler(root->getContext(), [&](Diagnostic &diag) {
    hasFailed = hasFailed || diag.getSeverity() == DiagnosticSeverity::Error;
    return failure();
  });

  SmallVector<Operation *> ops;
  for (Region &region : root->getRegions()) {
    llvm::append_range(ops, llvm::make_pointer_range(region.getOps()));
  }
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  FrozenRewritePatternSet frozen(std::move(patterns));
  LogicalResult status =
      isFull ? applyFullConversion(ops, target, frozen, config)
             : applyPartialConversion(ops, target, frozen, config);
  return failure(failed(status) || hasFailed);
}

static FunctionType getSignature(Operation *op) {
  auto attr = op->getAttrOfType<TypeAttr>("function_type");
  return attr ? mlir::dyn_cast<FunctionType>(attr.getValue()) : FunctionType();
}

static bool hasLegalTypes(Operation *op, const TypeConverter &converter) {
  FunctionType signature = getSignature(op);
  return converter.isLegal(op) &&
         (!signature || converter.isSignatureLegal(signature)) &&
         llvm::all_of(op->getRegions(), [&](Region &region) {
           return converter.isLegal(&region);
         });
}

// Adds a pattern that converts only the types of a dynamically legal op.
static void populateRetypePattern(RewritePatternSet &patterns,
                                  const TypeConverter &converter,
                                  const ConversionTarget &target) {
  struct Retype : ConversionPattern {
    Retype(const TypeConverter &converter, const ConversionTarget &target,
           MLIRContext *context)
        : ConversionPattern(converter, MatchAnyOpTypeTag(), 0, context),
          target(target) {}

    LogicalResult
    matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                    ConversionPatternRewriter &rewriter) const override {
      if (target.getOpAction(op->getName()) !=
          ConversionTarget::LegalizationAction::Dynamic) {
        return failure();
      }
      SmallVector<Type> types, inputs, results;
      FunctionType signature = getSignature(op);
      if (failed(typeConverter->convertTypes(op->getResultTypes(), types)) ||
          (signature &&
           (failed(typeConverter->convertTypes(signature.getInputs(), inputs)) ||
            failed(typeConverter->convertTypes(signature.getResults(),
                                               results))))) {
        return failure();
      }
      Operation *clone = op->cloneWithoutRegions();
      clone->setOperands(operands);
      for (auto [result, type] : llvm::zip(clone->getResults(), types)) {
        result.setType(type);
      }
      if (signature) {
        clone->setAttr("function_type",
                       TypeAttr::get(signature.clone(inputs, results)));
      }
      rewriter.insert(clone);
      for (auto [from, to] : llvm::zip(op->getRegions(), clone->getRegions())) {
        rewriter.inlineRegionBefore(from, to, to.end());
        if (failed(rewriter.convertRegionTypes(&to, *typeConverter))) {
          return failure();
        }
      }
      rewriter.replaceOp(op, clone);
      return success();
    }

    const ConversionTarget &target;
  };
  patterns.add<Retype>(converter, target, patterns.getContext());
}
