# rattler-build build --recipe packaging/conda
# An environment has one MPI library, so there is a package for each.
package:
  name: ticc
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  string: ${{ mpi }}_h${{ hash }}_0
  script:
    - cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_UNITY_BUILD=ON
      -DTICC_TESTS=OFF -DOTF2=OFF -DTICC_CLANG=$PREFIX/bin/clang -DTICC_MPICC_openmpi=OFF -DTICC_MPICC_mpich=OFF
      -DTICC_MPICC_${{ mpi }}=$PREFIX/bin/mpicc
    - cmake --build conda-build --target install --parallel $CPU_COUNT

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - ${{ mpi }}
    - llvmdev 19.*
    - clang 19.*
    - clangxx 19.*
    - cli11
    - fmt
    - nlohmann_json
    - pugixml
    - libscotch
    - tsl_robin_map
    - eigen
    - libarchive
    - libiconv
    - zstd
    - zlib
    - elfutils
  run:
    - clang 19.*
    - clangxx 19.*

tests:
  - files:
      source: [examples/heat.c]
    script:
      - ticc -O2 examples/heat.c -o heat -lm
      - ./heat
      - ti replay ti-trace --bandwidth 10Gbps --latency 5us

about:
  summary: Predict how long an MPI program takes on another machine, and why
  license_file: LICENSE
