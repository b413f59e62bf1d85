#include "base/quick_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hd_hash_bytes(const void *bytes, size_t count, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, count, seed);
}

hd_wide_hash hd_hash_bytes_wide(const void *bytes, size_t count)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, count);
    return (hd_wide_hash){hash.low64, hash.high64};
}
