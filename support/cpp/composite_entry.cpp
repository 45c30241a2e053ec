// Returns the entry that promotes a composite which stands for a `SourceOp`.
// `getArguments` gives the arguments of the `DeviceOp`, or nothing if that does
// not take the op. A composite that is not promoted is inlined.
template <typename SourceOp, typename DeviceOp, typename GetArguments>
static CompositeEntry getCompositeEntry(GetArguments getArguments) {
  auto read = [=](ttcore::CompositeOp composite, OpBuilder &builder) {
    auto op = ttir::utils::getOpOfComposite<SourceOp>(composite);
    return op ? getArguments(*op, builder) : std::nullopt;
  };
  CompositeEntry entry;
  entry.validate = [=](ttcore::CompositeOp composite, OpBuilder &builder) {
    auto validate = [&](auto... arguments) {
      return IsolatedIRValidationWrapper(composite.getContext())
          .validateOp<DeviceOp>(composite, composite.getLoc(),
                                llvm::to_vector(composite.getResultTypes()),
                                arguments...);
    };
    auto arguments = read(composite, builder);
    return arguments ? std::apply(validate, *arguments)
                     : OpValidationResult::failure(
                           OpValidationResult::PreconditionFailed,
                           "the device op does not take these arguments");
  };
  entry.build = [=](ttcore::CompositeOp composite, OpBuilder &builder) {
    auto build = [&](auto... arguments) -> Operation * {
      return builder.create<DeviceOp>(composite.getLoc(),
                                      composite.getResultTypes(), arguments...);
    };
    auto arguments = read(composite, builder);
    return arguments ? std::apply(build, *arguments) : nullptr;
  };
  return entry;
}
