#pragma once

// What a kernel is written against. A kernel is plain data with a `Result` and
//
//     void operator()(std::int64_t item, const Lanes& lanes, Result& result) const
//
// which a device calls once for each item, on a group of 1, 2, 4, 8, 16 or 32 lanes of one warp. It
// adds up the results with +=, in an order that depends only on the device and the launch.
//
// All lanes of a group run the same code, so whatever writes or counts is under `lanes.leads()`.
// `lanes.fold(width, part)` cuts the group into parts of `width` lanes, calls
// part(index, count, its_lanes) on each, and gives every lane the += of what they return. That +=
// must not depend on which side is which.

#include <cstdint>

#ifdef __CUDACC__
#define BELLMANITE_ANYWHERE __host__ __device__
#define BELLMANITE_UNROLL _Pragma("unroll")
#else
#define BELLMANITE_ANYWHERE
#define BELLMANITE_UNROLL
#endif

namespace bellmanite::cuda {

inline constexpr int kWarp = 32;

/// The Result of a kernel that the host need not wait for.
struct Nothing {};

/// The largest power of two that is at most `wanted` and `most`, or 1.
inline int lanes_for(double wanted, int most = kWarp) {
  int lanes = 1;
  while (2 * lanes <= wanted && 2 * lanes <= most) lanes *= 2;
  return lanes;
}

}  // namespace bellmanite::cuda
