# Meson's own CUDA support links the shared runtime, and the plugin must load where there is none, so nvcc is called
# as a plain program.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = false
if nvcc.found()
  nvcc_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
  toolkit = import('fs').parent(import('fs').parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  toolkit_libraries = import('fs').is_dir(toolkit / 'lib64') ? toolkit / 'lib64' : toolkit / 'lib'
  toolkit_include = toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include']
  cudart = cc.find_library('cudart_static', dirs: toolkit_libraries, required: get_option('cuda'))
  have_cuda = (get_option('cuda')
    .require(nvcc_version.version_compare('>= 12.1'), error_message: 'nvcc is older than CUDA 12.1')
    .require(cc.has_header('nvrtc.h', args: toolkit_include), error_message: 'nvrtc.h is missing')
    .allowed() and cudart.found())
endif

if not have_cuda
  core_sources += files('disabled.c')
  subdir_done()
endif

# Folders add to these. NVRTC can include the device files.
device_files = files('../../common/batch/affine.h', '../../common/batch/carry.h', '../../common/batch/fold.h',
  '../../common/expr/neighbour.h', '../../common/expr/scalar.h', 'device/block-combine.cuh', 'device/carried.cuh',
  'device/compact.cuh', 'device/correlate.cuh', 'device/dense-bits.cuh', 'device/dense-cells.cuh',
  'device/dense-table.cuh', 'device/empty-dense.cuh', 'device/evaluate-tiles.cuh', 'device/evaluate.cuh',
  'device/global-table.cuh', 'device/key.cuh', 'device/keyed-reduce.cuh', 'device/launch.h', 'device/look-back.cuh',
  'device/merge.cuh', 'device/number.cuh', 'device/prelude.cuh', 'device/recur.cuh', 'device/reduce.cuh',
  'device/rehash.cuh', 'device/rows.cuh', 'device/runs.cuh', 'device/scan.cuh', 'device/shared-table.cuh',
  'device/slide.cuh', 'device/span.cuh', 'device/stacks.cuh', 'device/stage.cuh', 'device/states.cuh',
  'device/stretch.cuh', 'device/walk.cuh')
cuda_sources = files('backend.c', 'compiler.c', 'correlate.c', 'dense-plan.c', 'disk-cache.c', 'driver.c', 'evaluate.c',
  'gpu.c', 'kernel.c', 'keyed-table.c', 'launch.c', 'memory.c', 'numberer.c', 'pinned.c', 'recipe.c', 'reduce.c',
  'row-function.c', 'scan-recipe.c', 'scan.c', 'source.c', 'stream.c', 'transfer.c')
subdir('counting')
subdir('custom')
subdir('media')
subdir('mixture')
subdir('sorting')

device_headers = custom_target('device-headers.c',
  input: device_files,
  output: 'device-headers.c',
  command: [find_program('python3'), files('embed.py'), '@OUTPUT@', meson.project_source_root(), '@INPUT@'])

# A toolkit in the checkout or in a Python environment may not outlast the installation, which so gets its own NVRTC,
# and beside it the headers that users' kernels may include.
nvrtc_folder = toolkit_libraries
if (toolkit.contains('/site-packages/') or toolkit.startswith(meson.project_source_root() + '/')
    or toolkit.startswith(meson.project_build_root() + '/'))
  nvrtc_folder = get_option('prefix') / engine_install_dir / 'cuda/lib'
  engine_rpaths = {'build_rpath': toolkit_libraries, 'install_rpath': '$ORIGIN/cuda/lib'}
  install_data(toolkit_libraries / 'libnvrtc.so.' + nvcc_version.split('.')[0],
    toolkit_libraries / 'libnvrtc-builtins.so.' + nvcc_version, install_dir: nvrtc_folder)
  install_subdir(toolkit / 'include', install_dir: engine_install_dir / 'cuda')
endif

cuda_dep = declare_dependency(compile_args: toolkit_include + ['-DFLOW_CUDA_LIBRARY_DIR="@0@"'.format(nvrtc_folder)])
core_sources += [device_headers, cuda_sources]
core_deps += [cuda_dep, cudart, cc.find_library('dl', required: false), cc.find_library('rt', required: false)]
