// The processes that an MPI launcher started, for work that outgrows one machine.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ti {

class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Returns at once. Messages between two processes keep their order.
  virtual void send(int destination, std::string bytes) = 0;
  // False if no message is there.
  virtual bool receive(std::string& bytes) = 0;

  // Every process's `bytes`, by rank.
  virtual std::vector<std::string> all_gather(const std::string& bytes) = 0;
  // The same for values of one size, in the background. Both spans must last until gather_done() is true.
  virtual void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) = 0;
  virtual bool gather_done() = 0;
};

// Null unless a launcher started this same job as several processes. Only a launcher's child loads MPI.
std::unique_ptr<ProcessGroup> join_process_group();

}  // namespace ti
