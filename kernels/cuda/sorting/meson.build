radix_sort = custom_target('radix-sort.o',
  input: 'radix-sort.cu',
  output: 'radix-sort.o',
  depend_files: 'radix-sort.h',
  command: [nvcc, '-std=c++17', '-O2', '-arch=' + get_option('gpu_arch'), '--threads=0', '-Xfatbin=-compress-all',
    '-Xcompiler=-fPIC,-fvisibility=hidden', get_option('werror') ? ['-Werror=all-warnings'] : [],
    # CUB's messages name its files, and the toolkit may lie in the checkout.
    '-Xcompiler="-fmacro-prefix-map=@0@=cuda"'.format(toolkit),
    '-Wno-deprecated-gpu-targets', '-I' + meson.project_source_root(), '-c', '@INPUT@', '-o', '@OUTPUT@'])

cuda_sources += [radix_sort, files('segments.c', 'sort.c', 'sorting.c')]
device_files += files('../device/sort-launch.h', '../device/sort-segments.cuh')
