# spack repo add packaging/spack && spack install ticc
repo:
  namespace: ticc
