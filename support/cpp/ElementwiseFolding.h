#ifndef TTMLIR_DIALECT_TTIR_IR_ELEMENTWISEFOLDING_H
#define TTMLIR_DIALECT_TTIR_IR_ELEMENTWISEFOLDING_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APSInt.h"

#include <array>
#include <cmath>
#include <functional>
#include <tuple>
#include <type_traits>

// Arithmetic on single elements, so that one expression folds an elementwise
// op for every element type. Floats narrower than f32 are computed in f32, and
// integers in 64 bits. Only `convert` rounds or wraps to a narrower type.
namespace mlir::tt::ttir::eltwise {

class Element {
public:
  // The result of a computation that has failed.
  Element() = default;

  // A bare number, which takes the type of the element beside it.
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Element(T number) : Element(std::is_floating_point_v<T>, number) {}

  template <typename T>
  Element(bool isFloat, T number)
      : real(static_cast<double>(number)),
        integer(isFloat ? 0 : static_cast<int64_t>(number)),
        holdsFloat(isFloat) {}

  // Null for a bare number.
  Type getType() const { return type; }
  bool isFloat() const { return holdsFloat; }
  bool isZero() const { return real == 0.0; }
  double getReal() const { return real; }
  llvm::APSInt getInteger() const {
    return llvm::APSInt(llvm::APInt(64, integer, /*isSigned=*/true),
                        type && type.isUnsignedInteger(64));
  }

  // The value at the width in which `newType` is computed.
  Element widenedTo(Type newType) const {
    Element result = *this;
    result.type = newType;
    result.holdsFloat = mlir::isa<FloatType>(newType);
    if (result.holdsFloat) {
      result.real = newType.isF64() ? real : static_cast<float>(real);
      return result;
    }
    if (newType.isInteger(1)) {
      result.integer = !isZero();
    } else if (holdsFloat) {
      llvm::APSInt whole(128, /*isUnsigned=*/false);
      bool isExact = false;
      llvm::APFloat(real).convertToInteger(whole, llvm::APFloat::rmTowardZero,
                                           &isExact);
      result.integer = whole.trunc(64).getSExtValue();
    }
    llvm::APSInt value = result.getInteger();
    result.real = value.roundToDouble(value.isSigned());
    return result;
  }

  static Element get(Type type, const llvm::APInt &value) {
    bool isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
    llvm::APInt wide = isUnsigned ? value.zext(64) : value.sext(64);
    return Element(wide.getSExtValue()).widenedTo(type);
  }

  static Element get(Type type, const llvm::APFloat &value) {
    return Element(value.convertToDouble()).widenedTo(type);
  }

  llvm::APInt toAPInt() const {
    return getInteger().trunc(type.getIntOrFloatBitWidth());
  }

  llvm::APFloat toAPFloat() const {
    llvm::APFloat value(real);
    bool losesInfo = false;
    value.convert(mlir::cast<FloatType>(type).getFloatSemantics(),
                  llvm::APFloat::rmNearestTiesToEven, &losesInfo);
    return value;
  }

private:
  Type type;
  double real = 0.0;
  int64_t integer = 0;
  bool holdsFloat = false;
};

inline Element convert(Element x, Type type) {
  x = x.widenedTo(type);
  return x.isFloat() ? Element::get(type, x.toAPFloat())
                     : Element::get(type, x.toAPInt());
}

namespace detail {

using llvm::APSInt;

// The type that a bare number has beside an element of type `other`.
inline Type getTypeBeside(Element x, Type other) {
  if (x.getType()) {
    return x.getType();
  }
  if (mlir::isa<FloatType>(other)) {
    return other;
  }
  if (x.isFloat()) {
    return Float32Type::get(other.getContext());
  }
  if (!other.isInteger(1) && convert(x, other).getReal() == x.getReal()) {
    return other;
  }
  return IntegerType::get(other.getContext(),
                          x.getInteger().isSignedIntN(32) ? 32 : 64);
}

inline Type getCommonType(Element a, Element b) {
  Type wider = getTypeBeside(a, b.getType());
  Type other = getTypeBeside(b, a.getType());
  auto order = [](Type type) {
    return std::make_pair(mlir::isa<FloatType>(type),
                          type.getIntOrFloatBitWidth());
  };
  if (order(wider) < order(other)) {
    std::swap(wider, other);
  }
  if (mlir::isa<FloatType>(other) && wider != other &&
      order(wider) == order(other)) {
    return Float32Type::get(wider.getContext());
  }
  if (wider.isUnsignedInteger() && !other.isUnsignedInteger()) {
    return IntegerType::get(wider.getContext(),
                            std::min(64u, 2 * wider.getIntOrFloatBitWidth()));
  }
  return wider;
}

// Bools count as integers in arithmetic.
inline Type getNumericType(Type type) {
  return type.isInteger(1) ? IntegerType::get(type.getContext(), 32) : type;
}

inline Type getFloatType(Type type) {
  return mlir::isa<FloatType>(type) ? type
                                    : Float32Type::get(type.getContext());
}

inline Element getBool(bool holds, Type beside) {
  return Element(holds).widenedTo(IntegerType::get(beside.getContext(), 1));
}

inline Element applyReal(Element x, double (*function)(double)) {
  Type type = getFloatType(x.getType());
  return Element(function(x.widenedTo(type).getReal())).widenedTo(type);
}

template <typename OnFloats, typename OnIntegers>
Element apply(Type type, Element a, Element b, OnFloats onFloats,
              OnIntegers onIntegers) {
  a = a.widenedTo(type);
  b = b.widenedTo(type);
  if (a.isFloat()) {
    return Element(onFloats(a.getReal(), b.getReal())).widenedTo(type);
  }
  llvm::APInt result = onIntegers(a.getInteger(), b.getInteger());
  return Element(result.getSExtValue()).widenedTo(type);
}

template <typename OnFloats, typename OnIntegers>
Element compute(Element a, Element b, OnFloats onFloats,
                OnIntegers onIntegers) {
  return apply(getNumericType(getCommonType(a, b)), a, b, onFloats, onIntegers);
}

template <typename Function>
Element computeBits(Type type, Element a, Element b, Function function) {
  return apply(
      type, a, b, [](double, double) { return NAN; }, function);
}

template <typename Predicate>
Element compare(Element a, Element b, Predicate holds) {
  Type type = getCommonType(a, b);
  a = a.widenedTo(type);
  b = b.widenedTo(type);
  return getBool(a.isFloat() ? holds(a.getReal(), b.getReal())
                             : holds(a.getInteger(), b.getInteger()),
                 type);
}

// A NaN wins.
template <typename Predicate>
Element pick(Element a, Element b, Predicate prefers) {
  bool takesB = std::isnan(b.getReal()) || !compare(b, a, prefers).isZero();
  return (takesB ? b : a).widenedTo(getCommonType(a, b));
}

inline APSInt power(APSInt base, APSInt exponent) {
  APSInt result(llvm::APInt(64, 1), base.isUnsigned());
  if (exponent.isNegative() && base != 1 && base != -1) {
    return result - result;
  }
  for (uint64_t bits = exponent.getZExtValue(); bits != 0; bits /= 2) {
    result = bits % 2 == 1 ? result * base : result;
    base = base * base;
  }
  return result;
}

} // namespace detail

#define TTIR_ARITHMETIC(SIGN, FUNCTION)                                        \
  inline Element operator SIGN(Element a, Element b) {                         \
    return detail::compute(a, b, FUNCTION(), FUNCTION());                      \
  }
TTIR_ARITHMETIC(+, std::plus<>)
TTIR_ARITHMETIC(-, std::minus<>)
TTIR_ARITHMETIC(*, std::multiplies<>)
#undef TTIR_ARITHMETIC

#define TTIR_BITWISE(SIGN, FUNCTION)                                           \
  inline Element operator SIGN(Element a, Element b) {                         \
    return detail::computeBits(detail::getCommonType(a, b), a, b, FUNCTION()); \
  }
TTIR_BITWISE(&, std::bit_and<>)
TTIR_BITWISE(|, std::bit_or<>)
TTIR_BITWISE(^, std::bit_xor<>)
#undef TTIR_BITWISE

#define TTIR_COMPARISON(SIGN, FUNCTION)                                        \
  inline Element operator SIGN(Element a, Element b) {                         \
    return detail::compare(a, b, FUNCTION());                                  \
  }
TTIR_COMPARISON(==, std::equal_to<>)
TTIR_COMPARISON(!=, std::not_equal_to<>)
TTIR_COMPARISON(<, std::less<>)
TTIR_COMPARISON(<=, std::less_equal<>)
TTIR_COMPARISON(>, std::greater<>)
TTIR_COMPARISON(>=, std::greater_equal<>)
#undef TTIR_COMPARISON

#define TTIR_REAL_FUNCTION(NAME)                                               \
  inline Element NAME(Element x) {                                             \
    return detail::applyReal(x, [](double x) { return std::NAME(x); });        \
  }
TTIR_REAL_FUNCTION(acos)
TTIR_REAL_FUNCTION(asin)
TTIR_REAL_FUNCTION(asinh)
TTIR_REAL_FUNCTION(atan)
TTIR_REAL_FUNCTION(cbrt)
TTIR_REAL_FUNCTION(cos)
TTIR_REAL_FUNCTION(erf)
TTIR_REAL_FUNCTION(erfc)
TTIR_REAL_FUNCTION(exp)
TTIR_REAL_FUNCTION(expm1)
TTIR_REAL_FUNCTION(log)
TTIR_REAL_FUNCTION(log1p)
TTIR_REAL_FUNCTION(sin)
TTIR_REAL_FUNCTION(sqrt)
TTIR_REAL_FUNCTION(tan)
TTIR_REAL_FUNCTION(tanh)
#undef TTIR_REAL_FUNCTION

// Both sides of a `select` are computed, so a zero divisor is no error.
inline Element operator/(Element a, Element b) {
  return detail::compute(
      a, b, std::divides<>(),
      [](llvm::APSInt a, llvm::APSInt b) { return b == 0 ? b : a / b; });
}

inline Element operator%(Element a, Element b) {
  return detail::compute(
      a, b, [](double a, double b) { return std::fmod(a, b); },
      [](llvm::APSInt a, llvm::APSInt b) { return b == 0 ? a : a % b; });
}

inline Element operator<<(Element a, Element b) {
  return detail::computeBits(
      detail::getNumericType(detail::getCommonType(a, b)), a, b,
      [](llvm::APSInt a, llvm::APSInt b) { return a.shl(b); });
}

inline Element operator>>(Element a, Element b) {
  return detail::computeBits(
      detail::getNumericType(detail::getCommonType(a, b)), a, b,
      [](llvm::APSInt a, llvm::APSInt b) {
        return a.isSigned() ? a.ashr(b) : a.lshr(b);
      });
}

inline Element operator!(Element x) { return x == 0; }

inline Element operator&&(Element a, Element b) {
  return detail::getBool(!a.isZero() && !b.isZero(),
                         detail::getCommonType(a, b));
}

inline Element operator||(Element a, Element b) {
  return detail::getBool(!a.isZero() || !b.isZero(),
                         detail::getCommonType(a, b));
}

inline Element logicalXor(Element a, Element b) {
  return detail::getBool(a.isZero() != b.isZero(), detail::getCommonType(a, b));
}

inline Element operator-(Element x) { return x.isFloat() ? x * -1.0 : 0 - x; }

inline Element operator~(Element x) {
  return x.getType().isInteger(1) ? !x : -x - 1;
}

inline Element select(Element condition, Element a, Element b) {
  return (condition.isZero() ? b : a).widenedTo(detail::getCommonType(a, b));
}

inline Element abs(Element x) {
  return std::signbit(x.getReal()) ? -x : x * 1;
}

inline Element sign(Element x) {
  return std::isnan(x.getReal())
             ? x
             : Element((x.getReal() > 0) - (x.getReal() < 0))
                   .widenedTo(detail::getNumericType(x.getType()));
}

inline Element floor(Element x) {
  return x.isFloat() ? Element(std::floor(x.getReal())).widenedTo(x.getType())
                     : x;
}

inline Element ceil(Element x) { return x.isFloat() ? -floor(-x) : x; }

inline Element toFloat(Element x) {
  return x.widenedTo(detail::getFloatType(x.getType()));
}

inline Element rsqrt(Element x) {
  return detail::applyReal(x, [](double x) { return 1.0 / std::sqrt(x); });
}

inline Element min(Element a, Element b) {
  return detail::pick(a, b, std::less<>());
}

inline Element max(Element a, Element b) {
  return detail::pick(a, b, std::greater<>());
}

inline Element pow(Element a, Element b) {
  return detail::compute(
      a, b, [](double a, double b) { return std::pow(a, b); }, detail::power);
}

inline Element atan2(Element a, Element b) {
  Type type = detail::getFloatType(detail::getCommonType(a, b));
  return Element(std::atan2(a.widenedTo(type).getReal(),
                            b.widenedTo(type).getReal()))
      .widenedTo(type);
}

namespace detail {

// The element that is broadcast to position `index` of a tensor of `shape`.
inline Element getElement(DenseElementsAttr input, ArrayRef<int64_t> shape,
                          int64_t index) {
  int64_t offset = 0;
  int64_t stride = 1;
  for (auto [size, inputSize] : llvm::zip(
           llvm::reverse(shape), llvm::reverse(input.getType().getShape()))) {
    offset += inputSize == 1 ? 0 : index % size * stride;
    stride *= inputSize;
    index /= size;
  }
  Type type = input.getElementType();
  return mlir::isa<FloatType>(type)
             ? Element::get(type, input.getValues<llvm::APFloat>()[offset])
             : Element::get(type, input.getValues<llvm::APInt>()[offset]);
}

inline bool shouldFold(ArrayRef<DenseElementsAttr> inputs, ShapedType type) {
  // A splat becomes a `ttir.full`, which holds 32 bits.
  Type elementType = type.getElementType();
  if (!elementType.isIntOrFloat() || elementType.getIntOrFloatBitWidth() > 32 ||
      !type.hasStaticShape() || type.getNumElements() == 0) {
    return false;
  }

  int64_t combinations = 1;
  bool isSplat = true;
  for (DenseElementsAttr input : inputs) {
    if (!input || input.getElementType() != elementType) {
      return false;
    }
    if (!input.isSplat()) {
      isSplat = false;
      combinations = std::min(combinations * input.getNumElements(),
                              type.getNumElements());
    }
  }

  // A result that only repeats the values of a smaller one is better left to
  // an implicit broadcast.
  constexpr int64_t foldLimit = 1'000'000;
  return isSplat ||
         (combinations == type.getNumElements() && combinations <= foldLimit);
}

} // namespace detail

// Folds `op` if its `N` operands are constants of its own element type.
// `function` computes an element of the result from one of each.
template <size_t N, typename Function>
OpFoldResult foldConstants(Operation *op, ArrayRef<Attribute> operands,
                           Function function) {
  std::array<DenseElementsAttr, N> inputs;
  llvm::transform(operands, inputs.begin(), [](Attribute operand) {
    return mlir::dyn_cast_if_present<DenseElementsAttr>(operand);
  });
  auto type = mlir::cast<ShapedType>(op->getResult(0).getType());
  if (!detail::shouldFold(inputs, type)) {
    return nullptr;
  }

  bool isSplat = llvm::all_of(
      inputs, [](DenseElementsAttr input) { return input.isSplat(); });
  SmallVector<llvm::APFloat> floats;
  SmallVector<llvm::APInt> integers;
  for (int64_t i = 0, end = isSplat ? 1 : type.getNumElements(); i < end; ++i) {
    std::array<Element, N> elements;
    llvm::transform(inputs, elements.begin(), [&](DenseElementsAttr input) {
      return detail::getElement(input, type.getShape(), i);
    });
    Element result = std::apply(function, elements);
    if (!result.getType()) {
      return nullptr;
    }

    // The runtime does not fully support constants that are not finite.
    Element rounded = convert(result, type.getElementType());
    if (!std::isfinite(result.getReal()) || !std::isfinite(rounded.getReal())) {
      return nullptr;
    }
    if (rounded.isFloat()) {
      floats.push_back(rounded.toAPFloat());
    } else {
      integers.push_back(rounded.toAPInt());
    }
  }
  return floats.empty() ? DenseElementsAttr::get(type, integers)
                        : DenseElementsAttr::get(type, floats);
}

} // namespace mlir::tt::ttir::eltwise

#endif
