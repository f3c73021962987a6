// Device in CUDA: the only code that needs a GPU to run.

#include <cuda_runtime.h>

#include <array>
#include <cstring>
#include <cub/block/block_reduce.cuh>
#include <stdexcept>
#include <type_traits>

#include "backends/cuda/device.hpp"
#include "bellmanite/errors.hpp"

namespace bellmanite::cuda {
namespace {

constexpr int kBlock = 256;
/// Whole waves, whether 3, 4, 6 or 8 blocks fit on a multiprocessor at a time.
constexpr int kBlocksPerMultiprocessor = 24;
constexpr std::size_t kSlotBytes = 8 << 20;
constexpr std::size_t kResultBytes = 64;

/// Of a power of two, since a GPU is slow to divide.
__host__ __device__ int exponent(int power) {
  return (power > 1) + (power > 2) + (power > 4) + (power > 8) + (power > 16);
}

/// Adjacent lanes of a warp, from a multiple of `width` on. Groups in one warp may loop for
/// different lengths, so each shuffle names only its own.
struct WarpLanes {
  // The kernels' code is for host and device, so what it calls has to be both as well.
  __host__ __device__ bool leads() const { return (lane & (width - 1)) == 0; }

  template <typename Part>
  __host__ __device__ auto fold(int part_width, const Part& part) const {
    const int shift = exponent(part_width);
    auto sum = part((lane & (width - 1)) >> shift, width >> shift, WarpLanes{lane, part_width});
#ifdef __CUDA_ARCH__
    const unsigned mask = (0xffffffffU >> (kWarp - width)) << (lane & -width);
    for (int distance = width / 2; distance >= part_width; distance /= 2) {
      static_assert(sizeof(sum) % sizeof(long long) == 0);
      long long words[sizeof(sum) / sizeof(long long)];
      memcpy(words, &sum, sizeof(sum));
      for (long long& word : words) word = __shfl_xor_sync(mask, word, distance);
      decltype(sum) other;
      memcpy(&other, words, sizeof(sum));
      sum += other;
    }
#endif
    return sum;
  }

  /// In the warp.
  int lane;
  int width;
};

/// Every thread of a block must call it.
template <typename Result>
__device__ void write_block_sum(const Result& own, Result* out) {
  using Reduce = cub::BlockReduce<Result, kBlock>;
  __shared__ typename Reduce::TempStorage storage;
  const Result sum = Reduce(storage).Reduce(own, [](Result left, const Result& right) {
    left += right;
    return left;
  });
  if (threadIdx.x == 0) *out = sum;
}

/// The bound on blocks keeps a thread to 64 registers, and half of a multiprocessor's threads busy.
template <typename One>
__global__ void __launch_bounds__(kBlock, 4)
    run_items(const One kernel, std::int64_t count, int width, typename One::Result* sums) {
  const WarpLanes lanes{static_cast<int>(threadIdx.x % kWarp), width};
  const int shift = exponent(width);
  const std::int64_t stride = (std::int64_t{gridDim.x} * kBlock) >> shift;
  typename One::Result result;
  for (std::int64_t item = (std::int64_t{blockIdx.x} * kBlock + threadIdx.x) >> shift; item < count;
       item += stride) {
    kernel(item, lanes, result);
  }
  if constexpr (!std::is_empty_v<typename One::Result>) write_block_sum(result, sums + blockIdx.x);
}

/// As one block. Unlike atomics, it adds in the same order every time.
template <typename Result>
__global__ void __launch_bounds__(kBlock) add_blocks(const Result* sums, int count, Result* total) {
  Result result;
  for (int block = threadIdx.x; block < count; block += kBlock) result += sums[block];
  write_block_sum(result, total);
}

void check(cudaError_t code, const char* doing) {
  if (code == cudaSuccess) return;
  // Otherwise the next launch would report this error as its own.
  static_cast<void>(cudaGetLastError());
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           cudaGetErrorString(code));
}

/// A destructor cannot throw. Freeing fails only after an earlier fault, which has been reported.
void check_quietly(cudaError_t code) {
  if (code != cudaSuccess) static_cast<void>(cudaGetLastError());
}

template <auto destroy>
struct Destroy {
  void operator()(auto* handle) const { check_quietly(destroy(handle)); }
};
using Stream = std::unique_ptr<CUstream_st, Destroy<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Destroy<cudaEventDestroy>>;
using Pinned = std::unique_ptr<void, Destroy<cudaFreeHost>>;
using Allocation = std::unique_ptr<void, Destroy<cudaFree>>;

Pinned pin(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "pinning host memory");
  return Pinned(memory);
}

/// Makes a GPU the thread's current one, and then gives back the one that other libraries expect.
class Selection {
 public:
  explicit Selection(std::optional<int> wanted) {
    int count = 0;
    if (const cudaError_t code = cudaGetDeviceCount(&count); code != cudaSuccess) {
      check_quietly(code);
      throw InputError(std::string("device cuda: no GPU can be used here; ") +
                       (code == cudaErrorInsufficientDriver
                            ? "NVIDIA's driver is missing, or too old for CUDA " +
                                  std::to_string(CUDART_VERSION / 1000)
                            : cudaGetErrorString(code)));
    }
    check(cudaGetDevice(&before_), "asking for the current GPU");
    ordinal_ = wanted.value_or(before_);
    if (ordinal_ >= count) {
      throw InputError("device cuda:" + std::to_string(ordinal_) + ": the GPUs here are 0 to " +
                       std::to_string(count - 1));
    }
    check(cudaSetDevice(ordinal_), "starting the GPU");
  }
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;
  ~Selection() {
    if (before_ != ordinal_) check_quietly(cudaSetDevice(before_));
  }

  [[nodiscard]] int ordinal() const { return ordinal_; }

 private:
  int before_ = 0;
  int ordinal_ = 0;
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(std::optional<int> ordinal) : selection_(ordinal) {
    int multiprocessors = 0;
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
                                 selection_.ordinal()),
          "counting multiprocessors");
    most_blocks_ = kBlocksPerMultiprocessor * multiprocessors;
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
    stream_.reset(stream);
    for (int slot = 0; slot < kSlots; ++slot) {
      slots_[slot] = pin(kSlotBytes);
      cudaEvent_t event = nullptr;
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
      copied_[slot].reset(event);
    }
    result_ = pin(kResultBytes);
    const std::size_t bytes = (most_blocks_ + 1) * kResultBytes;
    sums_.reset(allocate(bytes));
    if (!sums_) refuse_allocation(bytes);
  }
  ~CudaDevice() override { check_quietly(cudaStreamSynchronize(stream_.get())); }

  [[nodiscard]] std::string name() const override {
    return "cuda:" + std::to_string(selection_.ordinal());
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for free memory");
    return free;
  }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t code = cudaMalloc(&memory, bytes);
    if (code == cudaErrorMemoryAllocation) {
      check_quietly(code);
      return nullptr;
    }
    check(code, "allocating memory");
    return memory;
  }

  void release(void* memory) noexcept override {
    check_quietly(cudaStreamSynchronize(stream_.get()));
    check_quietly(cudaFree(memory));
  }

 private:
  void launch(const Kernel& kernel, std::int64_t count, int lanes, void* result) override {
    std::visit([&](const auto& one) { launch_one(one, count, lanes, result); }, kernel);
  }

  template <typename One>
  void launch_one(const One& kernel, std::int64_t count, int lanes, void* result) {
    using Result = typename One::Result;
    static_assert(sizeof(Result) <= kResultBytes && std::is_trivially_copyable_v<Result>);
    const auto blocks = static_cast<int>(
        std::min<std::int64_t>((count * lanes + kBlock - 1) / kBlock, most_blocks_));
    auto* sums = static_cast<Result*>(sums_.get());
    run_items<<<blocks, kBlock, 0, stream_.get()>>>(kernel, count, lanes, sums);
    check(cudaGetLastError(), "starting a kernel");
    if constexpr (!std::is_empty_v<Result>) {
      add_blocks<<<1, kBlock, 0, stream_.get()>>>(sums, blocks, sums + blocks);
      check(cudaGetLastError(), "starting a reduction");
      check(cudaMemcpyAsync(result_.get(), sums + blocks, sizeof(Result), cudaMemcpyDeviceToHost,
                            stream_.get()),
            "fetching a result");
      check(cudaStreamSynchronize(stream_.get()), "running a kernel");
      std::memcpy(result, result_.get(), sizeof(Result));
    }
  }

  [[nodiscard]] std::size_t slot_bytes() const override { return kSlotBytes; }

  std::byte* await_slot(int slot) override {
    // An event that has never been recorded stands for no work.
    check(cudaEventSynchronize(copied_[slot].get()), "waiting for a copy");
    return static_cast<std::byte*>(slots_[slot].get());
  }

  void queue_upload(int slot, void* to, std::size_t bytes) override {
    queue_copy(slot, to, slots_[slot].get(), bytes, cudaMemcpyHostToDevice);
  }

  void queue_download(int slot, const void* from, std::size_t bytes) override {
    queue_copy(slot, slots_[slot].get(), from, bytes, cudaMemcpyDeviceToHost);
  }

  void queue_copy(int slot, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "starting a copy");
    check(cudaEventRecord(copied_[slot].get(), stream_.get()), "marking a copy");
  }

  Selection selection_;
  int most_blocks_ = 0;
  Stream stream_;
  std::array<Pinned, kSlots> slots_;
  std::array<Event, kSlots> copied_;
  Pinned result_;
  /// A result for each block, and then their sum.
  Allocation sums_;
};

}  // namespace

std::unique_ptr<Device> open_cuda_device(std::optional<int> ordinal) {
  return std::make_unique<CudaDevice>(ordinal);
}

}  // namespace bellmanite::cuda
