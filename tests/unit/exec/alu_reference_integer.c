/* alu_reference_integer.c: the integer ops, in 128-bit arithmetic or one bit at a time. */
#include "alu_reference.h"

static integer power(unsigned exponent)
{
    return (integer)1 << exponent;
}

static unsigned bit(uint64_t value, uint64_t position)
{
    return position < 64 ? (value >> position) & 1 : 0;
}

static integer field_value(uint64_t bits, unsigned first, unsigned width, bool is_signed)
{
    integer value = (bits >> first) % power(width);
    return is_signed && 2 * value >= power(width) ? value - power(width) : value;
}

static unsigned width_of(hd_type type)
{
    return 8U * hd_type_table[type].bytes;
}

static bool is_signed(hd_type type)
{
    return hd_type_table[type].is_signed;
}

integer integer_value(uint64_t bits, hd_type type)
{
    return field_value(bits, 0, width_of(type), is_signed(type));
}

integer clamp_to_width(integer value, unsigned width, bool signed_range)
{
    integer least = signed_range ? -power(width) / 2 : 0, greatest = least + power(width) - 1;
    if (value < least)
        return least;
    return value > greatest ? greatest : value;
}

bool predicate_value(const alu_input *in, unsigned source)
{
    const uint64_t values[] = {in->a, in->b, in->c};
    return values[source] != bit(in->mods.negate, source);
}

bool comparison_result(const alu_input *in, unsigned outcome)
{
    bool holds = in->mods.variant & outcome;
    switch (in->mods.variant & HD_COMBINE_MASK) {
    case HD_COMBINE_AND:
        return holds && predicate_value(in, 2);
    case HD_COMBINE_OR:
        return holds || predicate_value(in, 2);
    case HD_COMBINE_XOR:
        return holds != predicate_value(in, 2);
    default:
        return holds;
    }
}

static unsigned outcome_of(integer a, integer b)
{
    if (a == b)
        return HD_CMP_EQ;
    return a < b ? HD_CMP_LT : HD_CMP_GT;
}

static integer magnitude(integer value)
{
    return value < 0 ? -value : value;
}

static integer least(integer a, integer b)
{
    return a < b ? a : b;
}

static integer greatest(integer a, integer b)
{
    return a > b ? a : b;
}

static integer saturated(const alu_input *in, integer value)
{
    return in->mods.saturate ? clamp_to_width(value, 32, true) : value;
}

/* By halves, since the product of two u64 does not fit. */
static integer high_product(integer a, integer b)
{
    return ((a >> 32) * b + (((a & UINT32_MAX) * b) >> 32)) >> 32;
}

static integer sum_with_carry(const alu_input *in)
{
    integer b = in->b;
    if (bit(in->mods.negate, 1))
        b = power(width_of(in->mods.type)) - 1 - b;
    return in->a + b + predicate_value(in, 2);
}

static integer multiply24(const alu_input *in)
{
    bool sign = is_signed(in->mods.type);
    integer product = field_value(in->a, 0, 24, sign) * field_value(in->b, 0, 24, sign);
    integer part = field_value((uint64_t)product, in->mods.variant & HD_HIGH ? 16 : 0, 32, true);
    return saturated(in, part + (int32_t)in->c);
}

static integer dot_product(const alu_input *in, unsigned count)
{
    unsigned width = 32 / count, first = in->mods.variant & HD_HIGH ? 2 : 0;
    integer sum = in->c;
    for (unsigned i = 0; i < count; i++)
        sum += field_value(in->a, width * i, width, is_signed(in->mods.type)) *
               field_value(in->b, 8 * (first + i), 8, is_signed(in->mods.from));
    return sum;
}

static integer video(const alu_input *in)
{
    unsigned width = width_of(in->mods.type), operation = in->mods.variant & HD_VIDEO_MASK;
    integer sum = in->c, merged = 0;
    for (unsigned first = 0; first < 32; first += width) {
        integer a = field_value(in->a, first, width, is_signed(in->mods.from));
        integer b = field_value(in->b, first, width, in->mods.variant & HD_VIDEO_SIGNED_B);
        const integer results[] = {[HD_VIDEO_ADD] = a + b,
                                   [HD_VIDEO_SUB] = a - b,
                                   [HD_VIDEO_AVERAGE] = (a + b) / 2 + (a + b) % 2,
                                   [HD_VIDEO_DISTANCE] = magnitude(a - b),
                                   [HD_VIDEO_MIN] = least(a, b),
                                   [HD_VIDEO_MAX] = greatest(a, b)};
        integer t =
            operation < HD_VIDEO_ADD ? (operation & outcome_of(a, b)) != 0 : results[operation];
        if (in->mods.saturate)
            t = clamp_to_width(t, width, is_signed(in->mods.type));
        bool chosen = field_value(in->d, first, width, false);
        sum += chosen ? t : 0;
        merged +=
            field_value(chosen ? (uint64_t)t : in->c >> first, 0, width, false) * power(first);
    }
    return in->mods.variant & HD_VIDEO_ACCUMULATE ? sum : merged;
}

static integer pack(const alu_input *in)
{
    unsigned width = in->mods.variant;
    integer a = clamp_to_width((int32_t)in->a, width, is_signed(in->mods.type));
    integer b = clamp_to_width((int32_t)in->b, width, is_signed(in->mods.type));
    return field_value((uint64_t)b, 0, width, false) +
           field_value((uint64_t)a, 0, width, false) * power(width) + in->c * power(2 * width);
}

static integer convert(const alu_input *in)
{
    integer value = integer_value(in->a, in->mods.from);
    if (in->mods.saturate)
        return clamp_to_width(value, width_of(in->mods.type), is_signed(in->mods.type));
    return integer_value((uint64_t)value, in->mods.type);
}

/* The position of the highest bit that differs from `filler`, or -1. */
static int highest_bit(const alu_input *in, unsigned filler)
{
    int position = (int)width_of(in->mods.type) - 1;
    while (position >= 0 && bit(in->a, (uint64_t)position) == filler)
        position--;
    return position;
}

static int find_bit(const alu_input *in)
{
    int found = highest_bit(in, integer_value(in->a, in->mods.type) < 0);
    bool from_top = found >= 0 && in->mods.variant & HD_SHIFT_AMOUNT;
    return from_top ? (int)width_of(in->mods.type) - 1 - found : found;
}

static int population(uint64_t value)
{
    return value ? (int)(value % 2) + population(value / 2) : 0;
}

static int64_t nth_set_bit(const alu_input *in)
{
    int64_t offset = (int32_t)in->c, count = (int64_t)magnitude(offset) - 1;
    if (offset == 0)
        return bit(in->a, in->b) ? (int64_t)in->b : -1;
    for (int64_t at = (int64_t)in->b; at >= 0 && at<32; at += offset> 0 ? 1 : -1)
        if (bit(in->a, (uint64_t)at) && count-- == 0)
            return at;
    return -1;
}

static unsigned permuted_bit(const alu_input *in, unsigned i)
{
    unsigned byte = i / 8, selector = in->c % 4, generic = (in->c >> (4 * byte)) % 16;
    const unsigned sources[] = {[HD_PERMUTE_GENERIC] = generic,
                                [HD_PERMUTE_F4E] = selector + byte,
                                [HD_PERMUTE_B4E] = (8 + selector - byte) % 8,
                                [HD_PERMUTE_RC8] = selector,
                                [HD_PERMUTE_ECL] = (unsigned)greatest(byte, selector),
                                [HD_PERMUTE_ECR] = (unsigned)least(byte, selector),
                                [HD_PERMUTE_RC16] = selector % 2 * 2 + byte % 2};
    unsigned source = sources[in->mods.variant];
    return bit(in->b << 32 | in->a, source % 8 * 8 + (source >= 8 ? 7 : i % 8));
}

static unsigned extracted_bit(const alu_input *in, unsigned i)
{
    uint64_t position = in->b % 256, length = in->c % 256, top = width_of(in->mods.type) - 1;
    if (i < length && position + i <= top)
        return bit(in->a, position + i);
    return is_signed(in->mods.type) && length &&
           bit(in->a, (uint64_t)least(position + length - 1, top));
}

static uint64_t limited(const alu_input *in, uint64_t count)
{
    return in->mods.variant & HD_CLAMP ? (uint64_t)least(count, 32) : count % 32;
}

/* Bit i of the result, or -1 if the op is not defined bit by bit. */
static int result_bit(const alu_input *in, unsigned i)
{
    uint64_t a = in->a, b = in->b, c = in->c, top = width_of(in->mods.type) - 1;
    unsigned x = bit(a, i), y = bit(b, i);
    /* clang-format off */
    switch (in->code) {
    case HD_OP_AND: case HD_OP_AND64: return x && y;
    case HD_OP_OR:  case HD_OP_OR64:  return x || y;
    case HD_OP_XOR: case HD_OP_XOR64: return x != y;
    case HD_OP_SHL: case HD_OP_SHL64: return (int)bit(a, i - b);
    case HD_OP_SHR: case HD_OP_SHR64:
        return (int)bit(a, is_signed(in->mods.type) ? (uint64_t)least(i + b, top) : i + b);
    case HD_OP_LOP3:  return (int)bit(in->mods.variant, 4 * x + 2 * y + bit(c, i));
    case HD_OP_SHF_L: return (int)bit(b << 32 | a, 32 + i - limited(in, c));
    case HD_OP_SHF_R: return (int)bit(b << 32 | a, i + limited(in, c));
    case HD_OP_PRMT:  return (int)permuted_bit(in, i % 32);
    case HD_OP_BFE:   return (int)extracted_bit(in, i);
    case HD_OP_BFI:   return (int)(i - c % 256 < in->d % 256 ? bit(a, i - c % 256) : y);
    case HD_OP_BMSK:  return i >= limited(in, a) && i < limited(in, a) + limited(in, b);
    case HD_OP_BREV:  return (int)bit(a, top - i);
    default:          return -1;
    }
    /* clang-format on */
}

static integer term(const alu_input *in, uint64_t value, unsigned source)
{
    return in->mods.negate >> source & 1 ? -(integer)value : value;
}

#define NOT_MINE (-power(126)) /* below every result */

static integer result_value(const alu_input *in)
{
    uint64_t a = in->a, b = in->b, c = in->c;
    hd_type type = in->mods.type;
    integer x = integer_value(a, type), y = integer_value(b, type);
    /* clang-format off */
    switch (in->code) {
    case HD_OP_MOV: case HD_OP_MOV64: case HD_OP_LOW: return a;
    case HD_OP_SEL: case HD_OP_SEL64: return predicate_value(in, 2) ? a : b;
    case HD_OP_PACK32:    return a % power(16) + b * power(16);
    case HD_OP_PACK64:    return a + b * power(32);
    case HD_OP_HIGH:      return a / power(32);
    case HD_OP_PMOV:      return predicate_value(in, 0);
    case HD_OP_PAND:      return predicate_value(in, 0) && predicate_value(in, 1);
    case HD_OP_POR:       return predicate_value(in, 0) || predicate_value(in, 1);
    case HD_OP_PXOR:      return predicate_value(in, 0) != predicate_value(in, 1);
    case HD_OP_IADD: case HD_OP_IADD64: return saturated(in, x + y);
    case HD_OP_ISUB: case HD_OP_ISUB64: return saturated(in, x - y);
    case HD_OP_IADD3:     return term(in, a, 0) + term(in, b, 1) + term(in, c, 2);
    case HD_OP_ITEST:     return in->mods.variant == HD_CMP_EQ ? !(a & b) : (a & b) != 0;
    case HD_OP_IADDC:     return sum_with_carry(in);
    case HD_OP_CARRY:     return sum_with_carry(in) >= power(width_of(type));
    case HD_OP_LEA: case HD_OP_LEA64: return b < 64 ? (uint64_t)(a * power((unsigned)b)) + c : c;
    case HD_OP_IMAD: case HD_OP_IMAD64: return (integer)(int64_t)a * (int64_t)b + c;
    case HD_OP_IMAD_WIDE: return x * y + c;
    case HD_OP_IMAD_HI:   return saturated(in, ((x * y) >> 32) + (int32_t)c);
    case HD_OP_IMAD_HI64: return high_product(x, y) + c;
    case HD_OP_IMAD24:    return multiply24(in);
    case HD_OP_IDIV: case HD_OP_IDIV64: return y ? x / y : -1;
    case HD_OP_IREM: case HD_OP_IREM64: return y ? x % y : -1;
    case HD_OP_IABS: case HD_OP_IABS64: return magnitude(x);
    case HD_OP_IMIN: case HD_OP_IMIN64: return least(x, y);
    case HD_OP_IMAX: case HD_OP_IMAX64: return greatest(x, y);
    case HD_OP_ISETP: case HD_OP_ISETP64: return comparison_result(in, outcome_of(x, y));
    case HD_OP_SAD:       return magnitude(x - y) + c;
    case HD_OP_DP4A:      return dot_product(in, 4);
    case HD_OP_DP2A:      return dot_product(in, 2);
    case HD_OP_VIDEO:     return video(in);
    case HD_OP_SZEXT:     return field_value(a, 0, (unsigned)limited(in, b), is_signed(type));
    case HD_OP_POPC:      return population(a);
    case HD_OP_CLZ:       return (int)width_of(type) - 1 - highest_bit(in, 0);
    case HD_OP_BFIND:     return find_bit(in);
    case HD_OP_FNS:       return nth_set_bit(in);
    case HD_OP_I2I:       return convert(in);
    case HD_OP_I2I_PACK:  return pack(in);
    default:              return NOT_MINE;
    }
    /* clang-format on */
}

bool integer_reference(const alu_input *in, uint64_t *result)
{
    if (result_bit(in, 0) < 0) {
        integer value = result_value(in);
        *result = (uint64_t)value;
        return value != NOT_MINE;
    }
    *result = 0;
    for (unsigned i = 0; i < 64; i++)
        *result |= (uint64_t)result_bit(in, i) << i;
    return true;
}
