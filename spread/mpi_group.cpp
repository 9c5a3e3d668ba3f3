// ProcessGroup on MPI, built once for each MPI library.

#include <mpi.h>

#include <deque>
#include <exception>
#include <numeric>

#include "support/process_group.h"

namespace ti {
namespace {

class MpiGroup : public ProcessGroup {
 public:
  MpiGroup() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  // After an error the others may be waiting for this process. Leaving without MPI_Finalize makes the
  // launcher end them.
  ~MpiGroup() override {
    if (std::uncaught_exceptions() != 0) return;
    for (Outgoing& message : outgoing_) MPI_Wait(&message.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int destination, std::string bytes) override {
    while (!outgoing_.empty() && has_ended(outgoing_.front().request)) outgoing_.pop_front();
    Outgoing& message = outgoing_.emplace_back(Outgoing{std::move(bytes)});
    MPI_Isend(message.bytes.data(), static_cast<int>(message.bytes.size()), MPI_BYTE, destination, 0,
              MPI_COMM_WORLD, &message.request);
  }

  bool receive(std::string& bytes) override {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status);
    if (found == 0) return false;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    bytes.resize(size);
    MPI_Recv(bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return true;
  }

  std::vector<std::string> all_gather(const std::string& bytes) override {
    int size = static_cast<int>(bytes.size());
    std::vector<int> sizes(size_);
    MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> offsets(size_);
    std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
    std::string joined(offsets.back() + sizes.back(), '\0');
    MPI_Allgatherv(bytes.data(), size, MPI_BYTE, joined.data(), sizes.data(), offsets.data(), MPI_BYTE,
                   MPI_COMM_WORLD);
    std::vector<std::string> all(size_);
    for (int rank = 0; rank < size_; ++rank) all[rank] = joined.substr(offsets[rank], sizes[rank]);
    return all;
  }

  void start_gather(std::span<const std::byte> mine, std::span<std::byte> all) override {
    int size = static_cast<int>(mine.size());
    MPI_Iallgather(mine.data(), size, MPI_BYTE, all.data(), size, MPI_BYTE, MPI_COMM_WORLD, &gather_);
  }

  bool gather_done() override { return has_ended(gather_); }

 private:
  struct Outgoing {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static bool has_ended(MPI_Request& request) {
    int ended = 0;
    MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
    return ended != 0;
  }

  int rank_ = 0;
  int size_ = 1;
  std::deque<Outgoing> outgoing_;
  MPI_Request gather_ = MPI_REQUEST_NULL;
};

}  // namespace
}  // namespace ti

extern "C" ti::ProcessGroup* ticc_join_process_group() { return new ti::MpiGroup; }
