// A sort is not numeric code, and is the hard case: its blocks are tiny, and each adds to the count.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  std::mt19937 random(1);
  std::vector<unsigned> keys(100000);
  for (int step = 0; step < 60; ++step) {
    std::generate(keys.begin(), keys.end(), random);
    std::sort(keys.begin(), keys.end());
    MPI_Barrier(MPI_COMM_WORLD);
  }
  std::printf("%u\n", keys[keys.size() / 2]);
  MPI_Finalize();
}
