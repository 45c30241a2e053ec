#pragma once
// The arithmetic of the vector unit, bit for bit: Blackhole's with ARCH_BLACKHOLE, and else Wormhole's.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace ckernel::vector_unit {

#ifdef ARCH_BLACKHOLE
constexpr bool blackhole = true;
#else
constexpr bool blackhole = false;
#endif

constexpr uint32_t sign_bit = 0x80000000, infinity = 0x7f800000, hidden_bit = 0x800000;

inline uint32_t word_of(float value) { return __builtin_bit_cast(uint32_t, value); }
inline float value_of(uint32_t word) { return __builtin_bit_cast(float, word); }
inline int32_t exponent(uint32_t word) { return (word >> 23) & 255; }

// A subnormal counts as zero.
inline uint32_t significand(uint32_t word) {
    return exponent(word) == 0 ? 0 : (word & (hidden_bit - 1)) | hidden_bit;
}

// What is shifted out sets the lowest bit, unless nothing else is left.
inline int32_t aligned(uint32_t term, int32_t distance, uint32_t sign) {
    distance = std::min(distance, 31);
    const uint32_t kept = term >> distance;
    const int32_t size = kept | (kept != 0 && kept << distance != term);
    return sign ? -size : size;
}

// x * y + z, only partly fused: the product is cut to 28 bits before the sum.
inline float mad(float x, float y, float z) {
    const uint32_t a = word_of(x), b = word_of(y), c = word_of(z);
    const uint32_t product_sign = (a ^ b) & sign_bit, addend_sign = c & sign_bit;
    const uint64_t exact = uint64_t(significand(a)) * significand(b);
    uint32_t product = uint32_t(exact >> 20) | ((exact & 0xfffff) != 0);
    int32_t scale = std::min(exponent(a) + exponent(b) - 127, 255);
    const bool is_infinite = exponent(a) == 255 || exponent(b) == 255 || scale == 255;
    if (product == 0 || scale < 0) {
        product = scale = 0;
    }

    const int32_t top = std::max(scale, exponent(c));
    const int32_t sum = aligned(product, top - scale, product_sign) +
                        aligned(significand(c) << 3, top - exponent(c), addend_sign);
    // On Wormhole, a sum that has grown by two bits loses its second lowest before it is rounded.
    const uint32_t whole = std::abs(sum) >= 1 << 28 && !blackhole ? std::abs(sum) & ~2 : std::abs(sum);
    const uint32_t rounded = word_of(float(whole));
    const int32_t place = exponent(rounded) + top - 153;
    // Blackhole rounds a sum that is too small one bit higher, and keeps it if that carries.
    const bool carries = blackhole && sum != 0 && whole << __builtin_clz(whole) >= 0xffffff00;
    const uint32_t size = sum == 0 || place <= 0
                              ? (carries ? hidden_bit : 0)
                              : std::min(uint32_t(place) << 23 | (rounded & (hidden_bit - 1)), infinity);

    const bool is_unbounded = blackhole ? exponent(a) == 255 || exponent(b) == 255 : is_infinite;
    const bool is_invalid = (a & ~sign_bit) > infinity || (b & ~sign_bit) > infinity ||
                            ((a & ~sign_bit) == infinity && exponent(b) == 0) ||
                            ((b & ~sign_bit) == infinity && exponent(a) == 0) ||
                            (is_unbounded && c == ((product_sign ^ sign_bit) | infinity));
    if (blackhole && (is_invalid || (c & ~sign_bit) > infinity)) return value_of(0x7fc00000);
    // On Wormhole, the bits of the sum leak into a NaN's payload, and there is no negative zero.
    if (is_invalid) return value_of(product_sign | infinity | 1 | size);
    if ((c & ~sign_bit) > infinity) return value_of(addend_sign | infinity | 1 | size);
    if ((c & ~sign_bit) == infinity) return z;
    if (is_infinite) return value_of(product_sign | infinity);
    if (blackhole && sum == 0) return value_of(product_sign & addend_sign);
    return size == 0 && !blackhole ? 0.0f : value_of((uint32_t(sum) & sign_bit) | size);
}

inline float plus(float a, float b) { return mad(a, 1.0f, b); }
inline float minus(float a, float b) { return mad(b, -1.0f, a); }
inline float times(float a, float b) { return mad(a, b, 0.0f); }

// The order of min and max, in which a NaN lies beyond the infinity of its sign.
inline uint32_t rank(float a) { return word_of(a) & sign_bit ? ~word_of(a) : word_of(a) | sign_bit; }
inline float least(float a, float b) { return rank(b) < rank(a) ? b : a; }
inline float greatest(float a, float b) { return rank(a) < rank(b) ? b : a; }

// Negative, zero or positive as a is below, at or above b. Wormhole tests the bits of the difference.
inline int32_t compare(float a, float b) {
    return blackhole ? (rank(b) < rank(a)) - (rank(a) < rank(b)) : int32_t(word_of(minus(a, b)));
}

// Blackhole's guess at 1 / a: the inverse of the middle of a bf16's step, to 7 bits.
inline float rough_inverse(float a) {
    const uint32_t word = word_of(a), middle = 257 + 2 * ((word >> 16) & 127);
    const uint32_t inverse = uint32_t(253 - exponent(word)) << 23 | ((65536 + middle / 2) / middle & 127) << 16;
    return value_of((word & sign_bit) | (exponent(word) == 0 ? infinity : exponent(word) < 253 ? inverse : 0));
}

// A negative NaN keeps its sign.
inline float magnitude(float a) { return word_of(a) > (sign_bit | infinity) ? a : value_of(word_of(a) & ~sign_bit); }

// Ties go away from zero. A NaN becomes an infinity, and what has no exponent becomes +0.
inline float to_bf16(float a) {
    const uint32_t word = word_of(a);
    if (exponent(word) == 0) return 0.0f;
    return value_of(exponent(word) == 255 ? word & (sign_bit | infinity) : (word + 0x8000) & 0xffff0000);
}

}  // namespace ckernel::vector_unit
