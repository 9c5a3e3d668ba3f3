// Recordings of one program at several sizes.
#pragma once

#include "scale/recording.h"

namespace ti::scale {

class Series {
 public:
  // Loads them. Throws InputError if one is incomplete, or they are not of one program.
  Series(std::vector<Recording> unloaded, Warnings& warnings);

  // By their ranks, and then by their sizes.
  std::vector<const Recording*> recordings() const;
  const Sites& sites() const { return sites_; }

 private:
  void refuse_strangers() const;

  Sites sites_;
  std::vector<Recording> recordings_;
};

}  // namespace ti::scale
