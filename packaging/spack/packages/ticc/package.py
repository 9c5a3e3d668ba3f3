"""Builds the checkout that this file is in."""

from pathlib import Path

from spack.package import CMakePackage, depends_on, variant, version  # type: ignore[import]


class Ticc(CMakePackage):  # type: ignore[misc]
    """Predict how long an MPI program takes on another machine, and why."""

    git = Path(__file__).resolve().parents[4].as_uri()
    version("main", branch="main")

    variant("llvm", default=True, description="Build the pass, which counts work and warns about MPI calls")
    variant("otf2", default=True, description="Import and export OTF2")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("robin-map", type="build")
    depends_on("eigen", type="build")
    depends_on("mpi", type=("build", "run"))
    depends_on("fmt@9:")
    depends_on("pugixml")
    depends_on("scotch@7: ~mpi")
    depends_on("libarchive")
    depends_on("zstd")
    depends_on("zlib-api")
    depends_on("elfutils")
    depends_on("llvm@16:22 +clang", when="+llvm", type=("build", "run"))
    depends_on("otf2@3:", when="+otf2")

    def cmake_args(self) -> list[str]:
        arguments = [self.define("TICC_TESTS", False), self.define("CMAKE_UNITY_BUILD", True)]
        if self.spec.satisfies("+llvm"):
            arguments.append(self.define("TICC_CLANG", self.spec["llvm"].prefix.bin.clang))
        else:
            arguments.append(self.define("CMAKE_DISABLE_FIND_PACKAGE_LLVM", True))
        if self.spec.satisfies("~otf2"):
            arguments.append(self.define("OTF2", False))
        return arguments
