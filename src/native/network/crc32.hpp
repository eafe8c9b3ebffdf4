// The CRC-32 of Ethernet and zlib, fast enough for every packet.
#pragma once

#include "wire/types.hpp"

namespace qpulink {

// `previous` is the CRC of whatever comes before the data.
uint32_t crc32(Bytes data, uint32_t previous = 0);

// Two messages of one length have CRCs that differ by `difference`. If they differ only in the four bytes
// that start `distance` bytes before their end, this is how.
uint32_t locate_difference(uint32_t difference, size_t distance);

}  // namespace qpulink
