#include "trace/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace ti {
namespace {

constexpr int64_t small = 1024;
constexpr int64_t medium = 32 * small;
constexpr int64_t large = 128 * small;
constexpr double mean_flops = 1e6;
constexpr double imbalance = 0.2;

// Seeds a Mersenne Twister from a one-word key, in its authors' way, which is also Python's.
struct KeySeed {
  using result_type = uint32_t;
  uint32_t key;

  void generate(uint32_t* state, uint32_t* end) const {
    auto size = static_cast<uint32_t>(end - state);
    state[0] = 19650218;
    auto folded = [&](uint32_t i) { return state[i - 1] ^ (state[i - 1] >> 30); };
    for (uint32_t i = 1; i < size; ++i) state[i] = 1812433253 * folded(i) + i;
    uint32_t i = 1;
    for (uint32_t round = 0; round < 2 * size - 1; ++round) {
      state[i] =
          round < size ? (state[i] ^ folded(i) * 1664525) + key : (state[i] ^ folded(i) * 1566083941) - i;
      if (++i < size) continue;
      state[0] = state[size - 1];
      i = 1;
    }
    state[0] = 0x80000000;
  }
};

// `ranks` as a product of `dimensions` near-equal extents.
std::vector<Rank> grid(Rank ranks, int dimensions) {
  std::vector<Rank> extents;
  for (; dimensions > 1; --dimensions) {
    auto extent = static_cast<Rank>(std::lround(std::pow(ranks, 1.0 / dimensions)));
    while (ranks % extent != 0) --extent;
    extents.push_back(extent);
    ranks /= extent;
  }
  extents.push_back(ranks);
  return extents;
}

class Generator {
 public:
  Generator(const Communicator& world, Rank rank, bool is_regular,
            const std::function<void(const Action&)>& emit)
      : world_(world),
        rank_(rank),
        is_regular_(is_regular),
        emit_(emit),
        seed_{static_cast<uint32_t>(rank)},
        random_(seed_) {}

  // A non-periodic 3-D stencil: exchange faces, compute, reduce a residual.
  void halo(int64_t /*step*/) {
    for (Kind kind : {Kind::recv, Kind::send})
      for (int axis = 0; axis < 3; ++axis)
        for (int delta : {-1, 1})
          message(kind, neighbour(cube_, axis, delta), axis, std::array{small, medium, large}[axis],
                  flag::nonblocking);
    emit_({.kind = Kind::wait_all});
    compute();
    emit_({.kind = Kind::collective,
           .collective = Collective::allreduce,
           .send = {.count = 1, .type = simgrid_datatype(double_code)},
           .comm = &world_});
  }

  // Every rank shifts a block to its right, small and large in turn.
  void ring(int64_t step) {
    Rank left = (rank_ + world_.size() - 1) % world_.size();
    message(Kind::recv, left, 0, alternating(step), flag::nonblocking);
    message(Kind::send, (rank_ + 1) % world_.size(), 0, alternating(step), 0);
    emit_({.kind = Kind::wait_key, .send = {rank_}, .recv = {left}, .comm = &world_});
    compute();
  }

  // A transpose, with small and large blocks in turn.
  void alltoall(int64_t step) {
    compute();
    Side block{.count = alternating(step)};
    emit_({.kind = Kind::collective,
           .collective = Collective::alltoall,
           .send = block,
           .recv = block,
           .comm = &world_});
  }

  // A 2-D sweep with blocking calls, which reverses at every step.
  void wavefront(int64_t step) {
    int direction = step % 2 == 0 ? 1 : -1;
    for (int axis : {0, 1})
      message(Kind::recv, neighbour(square_, axis, -direction), axis, alternating(axis), 0);
    compute();
    for (int axis : {0, 1})
      message(Kind::send, neighbour(square_, axis, direction), axis, alternating(axis), 0);
  }

 private:
  static int64_t alternating(int64_t turn) { return turn % 2 == 0 ? small : large; }

  Rank neighbour(const std::vector<Rank>& extents, int axis, int delta) const {
    Rank stride = 1;
    for (int i = 0; i < axis; ++i) stride *= extents[i];
    Rank position = rank_ / stride % extents[axis] + delta;
    return position >= 0 && position < extents[axis] ? rank_ + delta * stride : proc_null;
  }

  void message(Kind kind, Rank peer, int32_t tag, int64_t bytes, uint16_t flags) {
    if (peer == proc_null) return;
    Action action{.kind = kind, .flags = flags, .comm = &world_};
    (kind == Kind::send ? action.send : action.recv) = {peer, tag, bytes};
    emit_(action);
  }

  void compute() {
    if (!is_regular_ || flops_ == 0) {
      auto high = static_cast<double>(random_() >> 5);
      auto low = static_cast<double>(random_() >> 6);
      double uniform = (high * 0x1p26 + low) * 0x1p-53;
      flops_ = std::nearbyint(mean_flops * (1 + imbalance * (2 * uniform - 1)));
    }
    emit_({.kind = Kind::compute, .amount = flops_});
  }

  const Communicator& world_;
  Rank rank_;
  bool is_regular_;
  double flops_ = 0;
  const std::function<void(const Action&)>& emit_;
  std::vector<Rank> cube_ = grid(world_.size(), 3);
  std::vector<Rank> square_ = grid(world_.size(), 2);
  KeySeed seed_;
  std::mt19937 random_;
};

struct Pattern {
  void (Generator::*step)(int64_t);
  int64_t period;  // The steps after which its calls repeat.
};

Pattern pattern_named(const std::string& name) {
  constexpr std::array patterns = {Pattern{&Generator::halo, 1}, Pattern{&Generator::ring, 2},
                                   Pattern{&Generator::alltoall, 2}, Pattern{&Generator::wavefront, 2}};
  return patterns.at(std::ranges::find(pattern_names(), name) - pattern_names().begin());
}

}  // namespace

const std::vector<std::string>& pattern_names() {
  static const std::vector<std::string> names = {"halo", "ring", "alltoall", "wavefront"};
  return names;
}

void generate_rank(const std::string& pattern, const Communicator& world, Rank rank, int64_t steps,
                   const std::function<void(const Action&)>& emit) {
  auto one_step = pattern_named(pattern).step;
  Generator generator(world, rank, false, emit);
  emit({.kind = Kind::init});
  for (int64_t step = 0; step < steps; ++step) (generator.*one_step)(step);
  emit({.kind = Kind::finalize});
}

void generate_regular_rank(const std::string& pattern, const Communicator& world, Rank rank, int64_t steps,
                           PackWriter& writer) {
  Pattern chosen = pattern_named(pattern);
  std::function<void(const Action&)> emit = [&](const Action& action) { writer.add(action); };
  Generator generator(world, rank, true, emit);
  auto add_steps = [&](int64_t count) {
    for (int64_t step = 0; step < count; ++step) (generator.*chosen.step)(step);
  };
  emit({.kind = Kind::init});
  writer.add_turns(steps / chosen.period, [&] { add_steps(chosen.period); });
  add_steps(steps % chosen.period);
  emit({.kind = Kind::finalize});
}

}  // namespace ti
