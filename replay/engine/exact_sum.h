#pragma once

namespace ti::engine {

// A sum of seconds in fixed point, which unlike a sum of doubles does not depend on the order.
class ExactSum {
 public:
  void add(double seconds) {
    ticks_ += static_cast<__int128>((seconds < longest ? seconds : longest) * scale);
  }
  void add(const ExactSum& other) { ticks_ += other.ticks_; }
  double seconds() const { return static_cast<double>(ticks_) / scale; }

 private:
  static constexpr double scale = 0x1p52;
  static constexpr double longest = 0x1p48;
  __int128 ticks_ = 0;
};

}  // namespace ti::engine
