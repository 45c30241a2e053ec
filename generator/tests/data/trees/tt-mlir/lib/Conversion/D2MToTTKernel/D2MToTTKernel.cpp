// clang-format off
using ComputeOpMap = OpMap<
  // Elementwise SFPU Unary.
  std::pair<d2m::TileOneOp, One>,

  // Elementwise SFPU Binary.
  std::pair<d2m::TileTwoOp, Two>,

  // Elementwise SFPU Ternary.
  std::pair<d2m::TileThreeOp, Three>
>;

using IntComputeOpMap = OpMap<
  // Unary SFPU.
  std::pair<d2m::TileOneOp, One>,

  // Binary SFPU.
  std::pair<d2m::TileTwoOp, Two>
>;
// clang-format on

template <typename Op>
constexpr bool needsDtypeArg = std::is_same_v<Op, ttkernel::SampleOneOp> ||
                               std::is_same_v<Op, ttkernel::SampleTwoOp>;

struct D2MSFPUOpsRewriter {
  void matchAndRewrite() {
    if constexpr (arity == 2) {
      init();
    } else if constexpr (std::is_same_v<InitOp, ttkernel::TypecastTileInitOp>) {
      init();
    }

    if constexpr (isSample) {
      call();
    } else if constexpr (arity == 1 &&
                         hasMapping<ConcreteOp, IntComputeOpMap>) {
      call();
    }
  }
};

void populateD2MToTTKernelPatterns(RewritePatternSet &patterns) {
  // clang-format off
  patterns.add<
               // Elementwise SFPU Unary.
               ttkernel::D2MSFPUOpsRewriter<d2m::TileOneOp>,

               // Elementwise SFPU Binary (also handles scalar operands).
               ttkernel::D2MSFPUOpsRewriter<d2m::TileTwoOp>,

               // Elementwise SFPU Ternary.
               ttkernel::D2MSFPUOpsRewriter<d2m::TileThreeOp>>();
  // clang-format on
}
