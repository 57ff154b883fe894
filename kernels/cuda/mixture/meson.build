cuda_sources += files('mixture.c')
device_files += files('../../../common/batch/gaussians.h', '../device/mixture-launch.h', '../device/mixture-point.cuh',
  '../device/mixture-score.cuh', '../device/mixture-share.cuh', '../device/mixture-sums.cuh',
  '../device/mixture-update.cuh', '../device/mixture-wide-sums.cuh')
