cuda_sources += files('lending.c', 'paint.c', 'reaper.c')
device_files += files('../device/paint-launch.h', '../device/paint-samples.cuh', '../device/paint.cuh')
