# The emulator is never installed. A build with sanitisers borrows a plain build's, since they do not follow its fibres.
cpp = meson.get_compiler('cpp')
boost_context = dependency('boost', modules: 'context', required: false, include_type: 'system')
tls_dialects = {'x86_64': 'gnu', 'aarch64': 'trad'}
if (not have_cuda or get_option('tests').disabled() or get_option('b_sanitize') != 'none' or not boost_context.found()
    or cpp.get_id() != 'gcc' or cpp.version().version_compare('< 11') or host_machine.cpu_family() not in tls_dialects)
  subdir_done()
endif

here = meson.current_source_dir()
library_name = 'flow-emulator'
kernel_headers = [here / 'kernel-abi.h', here / 'device/arithmetic.cuh', here / 'device/cooperation.cuh',
  here / 'device/entry.cuh', here / 'device/language.cuh', here / 'device/toolkit/cuda_runtime.h']
hooks = ['init', 'read_range', 'write_range']
foreach access : ['read', 'write', 'volatile_read', 'volatile_write']
  foreach size : ['1', '2', '4', '8', '16']
    hooks += access + size
  endforeach
endforeach
compiler_command = [cpp.cmd_array()[-1], '-std=c++17', '-O1', '-pipe', '-w', '-fPIC', '-shared', '-nostdlib', '-nostdinc',
  '-fvisibility=hidden', '-fno-exceptions', '-fno-rtti', '-fno-strict-aliasing', '-fno-math-errno',
  '-ffp-contract=off', '-fno-extern-tls-init', '-mtls-dialect=' + tls_dialects[host_machine.cpu_family()],
  # For the calls before loads and stores; see accesses.c.
  '-fsanitize=thread', '--param=tsan-distinguish-volatile=1', '--param=tsan-instrument-func-entry-exit=0',
  '-Wl,--wrap=__tsan_' + ',--wrap=__tsan_'.join(hooks),
  # Not the root, so that a kernel can include only what NVRTC was given.
  '-iquote' + here, '-include' + here / 'device/language.cuh',
  '-xc++', here / 'device/entry.cuh', '-xnone', meson.current_build_dir() / 'lib' + library_name + '.so',
  '-lm', '-lc', '-lgcc']

configure_file(output: 'configuration.h', configuration: {
  'COMPILER_COMMAND': '"' + '", "'.join(compiler_command) + '"',
  'OWN_HEADERS': '"' + '", "'.join(kernel_headers) + '"',
  'TOOLKIT_FOLDER': '"' + here / 'device/toolkit"',
  'TOOLKIT_LIBRARIES': '"' + toolkit_libraries + '"',
  'KERNEL_FOLDER': '"' + meson.current_build_dir() / 'kernels"',
})

# It stands in for NVRTC, beside whose folder the toolkit's headers are looked for.
run_command('ln', '-sfn', toolkit / 'include', meson.current_build_dir() / '..' / 'include', check: true)

shared_library(library_name,
  'accesses.c', 'basics.c', 'calls.c', 'copies.c', 'cub.c', 'devices.c', 'fibres.cpp', 'host-compiler.c', 'launches.c',
  'meetings.c', 'memory.c', 'nvrtc.c', 'pinned.c', 'pointers.c', 'queues.c', 'real-nvrtc.c', 'scheduler.c',
  'shared-memory.c', 'streams.c', 'video-memory.c',
  include_directories: root_include, dependencies: glib_deps + [cuda_dep, boost_context],
  gnu_symbol_visibility: 'hidden',
  # With the driver's name, it is what libgstcuda finds once it is loaded.
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete', '-Wl,-soname,libcuda.so.1'],
  override_options: ['optimization=2'])
