cuda_sources += files('counting.c')
device_files += files('../device/count-launch.h', '../device/count.cuh')
