cuda_sources += files('build.c', 'custom.c', 'file.c', 'signature.c')
device_files += files('../device/custom-basics.cuh', '../device/custom-integers.cuh', '../device/custom-maths.cuh',
  '../device/custom-signature.cuh')
